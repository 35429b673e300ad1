# %% [markdown]
# # A diagnostic study: herpes and cervical cancer
#
# Is herpes more common among women with cervical cancer? A study tested cases and controls for the virus
# with a western blot, which is often wrong, and checked a few of the women with a better test. The
# counts are those of Carroll, Gail and Lubin (1993); see the [references](../book/references.md#data).
#
# This chapter is ours. It corrects the odds ratio in three ways: with error rates that are known, with
# rates from a small audit, and with the study's own checked rows. Then it adjusts for a confounder.
#
# ## On your own file
#
# Put in your file, columns and error rates. Results may be yes and no, positive and negative, or 1 and 0,
# and blanks are left out.
#
# ```python
# import pandas as pd
#
# from leeway import noise, survey
#
# study = pd.read_csv("study.csv")
# test = noise.Misclassification(sensitivity=0.8, specificity=0.9)
# print(survey.association(study["exposed"], study["ill"], exposure_noise=test))
# print(survey.regression("ill ~ exposed + age", study, {"exposed": test}).coefficients)
# ```
#
# Or get the true share of the exposed in each group as [a report](your_data.ipynb):
#
# ```bash
# leeway run your_data -p data=study.csv -p target=ill \
#     -p "feature_noise={exposed: misclassification(0.8, 0.9)}" --out exposure
# ```

# %% tags=["parameters"]
sensitivity: float = 0.8  # A supposed share of the infected that the blot finds [0.7, 1]
specificity: float = 0.9  # A supposed share of the uninfected that it clears [0.7, 1]
seed: int = 0  # Seed for the made-up cohort [0, 1000000]

# %%
import numpy as np
import pandas as pd
from scipy.special import expit

from leeway import noise, survey

# %% tags=["hide-cell"]
# isort: split
import matplotlib.pyplot as plt
from scipy import stats

from leeway import checks
from leeway.companion.page import save_results, say, show, table
from leeway.companion.rerun import at_book_settings

standard = at_book_settings("diagnostic_study", globals())

# %% [markdown]
# ## When the error rates are known
#
# A two-by-two table is four rows with a count for each. Suppose that the blot's sensitivity and
# specificity are the parameters above, in cases and controls alike.

# %%
blots = ["positive", "negative", "positive", "negative"]
groups = ["case", "case", "control", "control"]
totals = [396, 336, 562, 750]
stated = noise.Misclassification(sensitivity, specificity)
known = survey.association(blots, groups, counts=totals, exposure_noise=stated)
known.loc[["odds_ratio"]].round(2)

# %% [markdown]
# This is Eq. {eq}`paper-5` in each group: the true share of positives is
# (recorded share + specificity − 1) / (sensitivity + specificity − 1). The result also has a risk ratio
# and a risk difference. They mean nothing here, since the study chose how many cases to enrol.

# %% tags=["hide-input"]
infected = (np.array([396 / 732, 562 / 1312]) + specificity - 1) / (sensitivity + specificity - 1)
odds = infected / (1 - infected)
checks.identity(
    f"by hand, {infected[0]:.1%} of cases and {infected[1]:.1%} of controls are infected, which gives "
    f"that odds ratio. The recorded counts give {396 * 750 / (336 * 562):.2f}.",
    known.loc["odds_ratio", "estimate"],
    odds[0] / odds[1],
    atol=1e-6,
)

# %% [markdown]
# ## When they come from a small audit
#
# Error rates are themselves estimates. Suppose that another study found that the blot detected 103 of 122
# infected women, and cleared 135 of 150 others. `Audited` takes those counts, and their uncertainty widens
# the interval.

# %%
truly = ["positive", "positive", "negative", "negative"]
elsewhere = noise.Audited(blots, true=truly, counts=[103, 19, 15, 135])
uncertain = survey.association(blots, groups, counts=totals, exposure_noise=elsewhere)

# %% tags=["hide-input"]
exact = noise.Misclassification(103 / 122, 135 / 150)
certain = survey.association(blots, groups, counts=totals, exposure_noise=exact)
rows = {"103 of 122, and 135 of 150": uncertain, "the same rates, taken as exact": certain}
table(pd.DataFrame({name: found.loc["odds_ratio"] for name, found in rows.items()}).T, digits=2)

# %% [markdown]
# ## When some of the study's rows were checked
#
# This study needs neither supposition, since it checked some of its own women. We spell its counts out as one row for each woman. Where she was not checked, `herpes` is missing.

# %%
cells = pd.MultiIndex.from_product(
    [["control", "case"], ["negative", "positive"], ["negative", "positive", None]],
    names=["group", "blot", "herpes"],
)
counts = [33, 16, 701, 11, 16, 535, 13, 5, 318, 3, 18, 375]
women = cells.repeat(counts).to_frame(index=False)
checked = women.dropna()

# %% tags=["hide-input"]
result = ("checked: " + women["herpes"]).fillna("not checked")
table(pd.crosstab([women["group"], women["blot"]], result).rename_axis(columns=None).reset_index())

# %% [markdown]
# Pass the checked values as they are. No noise model is needed: within each row of the table above, the
# unchecked women are shared out as the checked ones were.

# %%
answer = survey.association(women["blot"], women["group"], true_exposure=women["herpes"])
answer.loc[["odds_ratio"]].round(2)

# %% [markdown]
# The 95% limits are quantiles of the odds ratio over many redraws of the counts, so they differ a little
# from a Wald interval's. The shares behind the odds ratio come from `prevalence`:

# %%
shares = survey.prevalence(women["blot"], by=women["group"], true=women["herpes"])
shares.xs("positive", level="value").round(3)

# %% tags=["hide-input"]
checks.identity(
    "by hand, the share among cases is (336 × 5/18 + 396 × 18/21) / 732.",
    shares.loc[("case", "positive"), "estimate"],
    (336 * 5 / 18 + 396 * 18 / 21) / 732,
)

# %% [markdown]
# This holds whether women were picked for checking at random, or by their group and their blot.
#
# ## What each assumption does
#
# Here are five other ways to analyse the same counts. The last takes the checked women for an audit
# made elsewhere, which is what `noise.Audited` is for.

# %%
blot, group, herpes = women["blot"], women["group"], women["herpes"]
audit = noise.Audited(list(checked["blot"]), list(checked["herpes"]))
analyses = {
    "errors may differ by group": answer,
    "use only the checked women": survey.association(checked["herpes"], checked["group"]),
    "the blot is perfect": survey.association(blot, group),
    "its error rates are as supposed": known,
    "both groups share error rates": survey.association(
        blot, group, true_exposure=herpes, exposure_noise="shared"
    ),
    "the checks are an outside audit": survey.association(blot, group, exposure_noise=audit),
}

# %% tags=["hide-input"]
ratios = pd.DataFrame({name: found.loc["odds_ratio"] for name, found in analyses.items()}).T
ratios = ratios.rename_axis("assumption")
save_results(ratios)
figure, ax = plt.subplots(figsize=(7, 2.7))
colours = ["C0"] + ["C6"] * (len(ratios) - 1)
ax.hlines(ratios.index, ratios["lower"], ratios["upper"].clip(upper=20), colours, alpha=0.35, lw=7)
ax.scatter(ratios["estimate"], ratios.index, color=colours)
ax.axvline(1, color="black", linewidth=0.8)
ax.set(xscale="log", xlim=(0.6, 20), ylim=(len(ratios) - 0.4, -0.6), xlabel="odds ratio")
ax.set_xticks([1, 2, 5, 10, 20], ["1", "2", "5", "10", "20 or more"])
ax.minorticks_off()
show(
    figure,
    "assumptions",
    caption="**The same counts, six answers.** Bars are 95% intervals; the line marks no association. "
    f"The supposed rates are a sensitivity of {sensitivity:g} and a specificity of {specificity:g}.",
    alt="Six odds ratios with their intervals, on a logarithmic scale.",
)
table(ratios, digits=2)

# %% [markdown]
# A narrow interval is only as good as the assumption that bought it. The last four all suppose that the
# blot errs alike in cases and controls, as the paper's Eq. {eq}`paper-2` does. The checked women can
# test that.

# %% tags=["hide-input"]
right = checked["blot"] == checked["herpes"]
rates = right.groupby([checked["group"], checked["herpes"]]).mean().unstack()
rates = rates.rename(columns={"negative": "specificity", "positive": "sensitivity"})
table(rates[["sensitivity", "specificity"]].rename_axis(columns=None), digits=2)
carriers = checked["herpes"] == "positive"
chance = stats.fisher_exact(pd.crosstab(checked["group"][carriers], right[carriers])).pvalue
free, _, _, _, shared, audited = (row for _, row in ratios.iterrows())
checks.finding(
    f"The blot finds {rates.loc['case', 'sensitivity']:.0%} of infected cases, but only "
    f"{rates.loc['control', 'sensitivity']:.0%} of infected controls (Fisher's exact test, "
    f"$p = {chance:.3f}$). Shared error rates mistake that for more herpes among cases, and raise the "
    f"odds ratio from {free['estimate']:.2f} to {shared['estimate']:.2f}. Without that assumption, the "
    f"interval runs from {free['lower']:.2f} to {free['upper']:.2f}, and does not rule out 1.",
    holds=[
        chance < 0.05,
        shared["estimate"] > free["estimate"],
        free["lower"] < 1 < shared["lower"],
    ],
)
if standard:
    say(f"""The outside audit does worse, at {audited["estimate"]:.2f}: it also forgets which checked women were cases.
So if leeway can see that an audit came from the study's own rows, it refuses, and points to
`true_exposure=`. We got round that above by passing plain lists.""")

# %% [markdown]
# ## Adjusting for a confounder
#
# The real study has no covariates to offer, so here is a made-up cohort in which the truth is known.
# Infection doubles the odds of illness. Older women are more often infected, and also more often ill.

# %%
generator = np.random.default_rng(seed)
cohort = pd.DataFrame({"age": generator.normal(45, 10, 20_000)})
older = (cohort["age"] - 45) / 10
infection = generator.random(20_000) < expit(older - 0.7)
cohort["ill"] = generator.random(20_000) < expit(0.8 * older + np.log(2) * infection - 1.2)
cohort["blot"] = noise.corrupt(infection, stated, generator)

# %% [markdown]
# `regression` fits the logistic model of the true values. Its coefficients are log odds ratios. The
# outcome may be noisy too, and checked rows go in as `true={"blot": "herpes"}`.

# %%
fit = survey.regression("ill ~ blot + age", cohort, noise={"blot": stated})
fit.coefficients.round(2)

# %% tags=["hide-input"]
fits = {
    "corrected, and adjusted for age": fit,
    "only corrected": survey.regression("ill ~ blot", cohort, noise={"blot": stated}),
    "only adjusted": survey.regression("ill ~ blot + age", cohort),
}
effects = pd.DataFrame({name: np.exp(own.coefficients.iloc[1, :3]) for name, own in fits.items()}).T
table(effects.rename_axis("odds ratio"), digits=2)
checks.finding(
    "Only the first interval holds the true odds ratio of 2. Correction alone credits the infection "
    "with the effect of age, and adjustment alone leaves the ratio diluted by the blot's errors.",
    holds=((effects["lower"] < 2) & (effects["upper"] > 2)) == [True, False, False],
)

# %% [markdown]
# ## If the study sampled by a noisy outcome
#
# Suppose that it is the diagnosis that errs, and that 1,000 people were enrolled from those diagnosed, and
# 1,000 from the rest. A sensitivity and a specificity describe the population, and no longer this sample.
# So give each row a weight of one over its chance of being enrolled. Here everyone who was diagnosed is in
# the study, and one in 40 of the others.

# %%
exposed, diagnosed = ["yes", "no", "yes", "no"], ["yes", "yes", "no", "no"]
study = {"counts": [454, 546, 296, 704], "outcome_noise": noise.Misclassification(0.9, 0.99)}
weighted = survey.association(exposed, diagnosed, weights=[1, 1, 40, 40], **study)

# %% tags=["hide-input"]
rows = {"with the weights": weighted, "without": survey.association(exposed, diagnosed, **study)}
table(pd.DataFrame({name: found.loc["odds_ratio"] for name, found in rows.items()}).T, digits=2)

# %% [markdown]
# ## Try it
#
# Without checked rows, all you can do is try the rates that seem plausible. Suppose a poorer blot:
#
# ```bash
# leeway run diagnostic_study -p sensitivity=0.7 -p specificity=0.75 --out poorer_blot
# ```
