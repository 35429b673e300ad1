# %% [markdown]
# # A private survey, from design to regression
#
# How many students have cheated in an exam? Few would tell you. So let each roll a die in secret, and
# say "yes" on a six, "no" on a one, and otherwise the truth. No answer can be held against anyone, and
# yet the noise matrix is known exactly.
#
# This chapter, which is ours, runs such a survey on made-up students, so that every estimate can be
# compared with the truth.
#
# ## On your own file
#
# Put in your file, columns and design. Answers may be yes and no, or 1 and 0, and blanks are left out.
#
# ```python
# import pandas as pd
#
# from leeway import noise, survey
#
# people = pd.read_csv("survey.csv")
# design = noise.ForcedResponse({"yes": 1 / 6, "no": 1 / 6})
# print(survey.prevalence(people["cheated"], design))
# print(survey.regression("cheated ~ group + age", people, {"cheated": design}).coefficients)
# ```
#
# Or get the shares in each group as [a report](your_data.ipynb), without writing code:
#
# ```bash
# leeway run your_data -p data=survey.csv -p target=group \
#     -p "feature_noise={cheated: forced_response(yes=1/6, no=1/6)}" --out cheating
# ```

# %% tags=["parameters"]
forced_yes: float = 0.1667  # The chance of being told to say yes [0.01, 0.25]
forced_no: float = 0.1667  # The chance of being told to say no [0.01, 0.25]
precision: float = 0.025  # The margin of error wanted on the overall share [0.005, 0.03]
seed: int = 0  # Seed for the fieldwork [0, 1000000]

# %%
import numpy as np
import pandas as pd
from scipy.special import expit

from leeway import noise, planning, survey

# %% tags=["hide-cell"]
# isort: split
import warnings

import matplotlib.pyplot as plt
from scipy import stats

from leeway import checks
from leeway.companion.page import save_results, say, show, table
from leeway.companion.rerun import at_book_settings

at_book_settings("survey", globals())

# %% [markdown]
# ## Choose a design, and find how many to ask
#
# A design trades privacy against effort. `epsilon` says [how much an answer gives away](privacy.ipynb),
# so smaller is safer. `rows_needed` says how many people it takes to reach the margin of error, with
# 95% confidence, whatever the true share.

# %%
design = noise.ForcedResponse({"yes": forced_yes, "no": forced_no})
n_people = planning.rows_needed(design, ["no", "yes"], precision=precision)

# %% tags=["hide-input"]
designs = {
    "Ask directly": noise.Uniform(0),
    "Ours: chance forces a yes or a no": design,
    "A six forces yes, and nothing forces no": noise.ForcedResponse({"yes": 1 / 6}),
    "On tails, answer 'were you born in May?'": noise.UnrelatedQuestion(0.5, 1 / 12),
    "Warner: three in ten answer the opposite question": noise.Warner(0.7),
}
costs = [
    (name, each.epsilon(2), planning.rows_needed(each, 2, precision=precision))
    for name, each in designs.items()
]
table(pd.DataFrame(costs, columns=["design", "epsilon", "people"]).set_index("design"), digits=2)
say(f"""Our design needs {n_people:,} people for a margin of {100 * precision:g} points. An infinite `epsilon`
means that some answer is certainly true: if nothing forces a no, then a no gives its speaker away.""")

# %% [markdown]
# ## Simulate the fieldwork
#
# In our made-up university, students with a job cheat more, and older ones less. The analysis will see
# `answer`, `job` and `age`, but never `cheated`.

# %%
generator = np.random.default_rng(seed)
people = pd.DataFrame({"job": generator.choice(["no", "yes"], n_people, p=[0.6, 0.4])})
people["age"] = generator.integers(18, 31, n_people)
chance = expit(-1.2 + 1.0 * (people["job"] == "yes") - 0.1 * (people["age"] - 24))
cheated = pd.Series(np.where(generator.random(n_people) < chance, "yes", "no"))
people["answer"] = noise.corrupt(cheated, design, generator)

# %% [markdown]
# ## How many?
#
# `prevalence` solves Eq. {eq}`paper-5` for the true shares, and gives each a 95% interval. For a
# table of totals add `counts=`, and for a complex sample `weights=`, `strata=` and `clusters=`.

# %%
shares = survey.prevalence(people["answer"], design)
shares.round(3)

# %% tags=["hide-input"]
said, truth = (people["answer"] == "yes").mean(), (cheated == "yes").mean()
by_hand = (said - forced_yes) / (1 - forced_yes - forced_no)
say(f"""Of the answers, {said:.1%} were yes. Take away the {forced_yes:.1%} that were forced, divide by the
{1 - forced_yes - forced_no:.1%} that were truthful, and {by_hand:.1%} is left. In truth {truth:.1%} cheated.""")
checks.identity("that is the estimate.", shares.loc["yes", "estimate"], np.clip(by_hand, 0, 1))

# %% [markdown]
# ## How much more in this group?
#
# `by=` gives each group its share. If groups had different designs, pass a mapping from group to design.

# %%
groups = survey.prevalence(people["answer"], design, by=people["job"]).xs("yes", level="value")

# %% tags=["hide-input"]
names = ["without a job", "with a job"]
raw, real = (
    (column == "yes").groupby(people["job"]).mean() for column in (people["answer"], cheated)
)
figure, ax = plt.subplots(figsize=(6.4, 1.9))
ax.hlines(names, groups["lower"], groups["upper"], alpha=0.35, linewidth=7)
ax.plot(raw, names, "s", color="C1", fillstyle="none", label="said yes")
ax.plot(groups["estimate"], names, "o", color="C0", label="estimated")
ax.plot(real, names, "k|", markersize=14, label="cheated")
ax.set(xlabel="share", ylim=(-0.6, 1.6))
figure.legend(loc="outside right center")
show(
    figure,
    "groups",
    caption=f"One simulated survey of {n_people:,} students. Bars are 95% intervals.",
    alt="For students with and without a job: the shares that said yes, were estimated and cheated.",
)
save_results(groups)

# %% [markdown]
# Forced answers are alike in both groups, so they hide part of the gap. `association` measures the gap
# in three ways, each with an interval of its own.

# %%
gap = survey.association(people["job"], people["answer"], outcome_noise=design)
gap.round(2)

# %% tags=["hide-input"]
ratio = gap.loc["risk_ratio"]
say(f"""Students with a job are estimated to cheat {ratio["estimate"]:.2f} times as often. The raw answers
say {raw["yes"] / raw["no"]:.2f}, and the truth is {real["yes"] / real["no"]:.2f}.""")

# %% [markdown]
# ## Which covariates matter?
#
# `regression` is logistic regression of the true answer. It adds up the two ways in which each recorded
# answer can have come about, which is Eq. {eq}`paper-5` for every row.

# %%
fit = survey.regression("answer ~ job + I(age - 24)", people, noise={"answer": design})

# %% tags=["hide-input"]
plain = survey.regression("answer ~ job + I(age - 24)", people).coefficients["estimate"]
slopes = fit.coefficients[["estimate", "lower", "upper"]]
slopes = slopes.assign(truth=[-1.2, 1.0, -0.1], **{"ignoring the noise": plain})
table(slopes.rename_axis("log odds"), digits=2)
checks.finding(
    "Every interval holds its true coefficient. A regression that ignores the noise misses the effect "
    f"of a job by {1 - plain.iloc[1]:.0%}.",
    holds=[*slopes["truth"].between(slopes["lower"], slopes["upper"]), plain.iloc[1] < 0.8],
)

# %% [markdown]
# `predict` gives the chance of having cheated, here for two students of 20:

# %%
students = pd.DataFrame({"job": ["no", "yes"], "age": 20})
students.join(fit.predict(students)).round(2)

# %% [markdown]
# ```{warning}
# Everything here assumes that people obey the die. If too few say yes for that to be true, leeway
# warns you. If only some disobey, no analysis can tell.
# ```
#
# ## Whole seminars at a time
#
# Surveys often draw clusters, such as schools or villages, whose members resemble each other. Here
# we ask 40 seminars of 50 students, and cheating is far more common in some than in others.

# %%
seminar = np.repeat(range(40), 50)
cheats = generator.random(2000) < generator.beta(1.5, 3.5, 40)[seminar]
said_yes = noise.corrupt(cheats, design, generator)
clustered = survey.prevalence(said_yes, design, clusters=seminar).loc[True]

# %% tags=["hide-input"]
one_by_one = survey.prevalence(said_yes, design).loc[True]
both = pd.DataFrame({"with clusters=": clustered, "as if drawn one by one": one_by_one}).T
table(both)
wide, narrow = both["upper"] - both["lower"]
checks.finding(
    f"The estimate is the same, but the honest interval is {wide / narrow:.1f} times as wide.",
    holds=[np.ptp(both["estimate"]) < 1e-9, wide > 1.3 * narrow],
)

# %% [markdown]
# ## Do the intervals keep their promise?
#
# We go through the numbers of yeses that a survey could get, and add up the chances of those whose
# 95% interval holds the true share.


# %% tags=["hide-input"]
def coverage(share, size):
    yeses = stats.binom(size, design.matrix([0, 1])[1] @ [1 - share, share])
    likely = np.arange(yeses.ppf(1e-3), yeses.isf(1e-3) + 1)
    with warnings.catch_warnings(action="ignore"):  # the rarest counts cast doubt on the design
        found = [survey.prevalence([1, 0], design, counts=[k, size - k]).loc[1] for k in likely]
    return yeses.pmf(likely) @ [one["lower"] <= share <= one["upper"] for one in found]


covered = pd.DataFrame(
    {f"{n:,} people": {p: coverage(p, n) for p in (0.01, 0.1, 0.5)} for n in (200, 1000, 5000)}
)
table(covered.rename(index="{:g}".format).rename_axis("true share"), digits=2)
checks.finding(
    f"The intervals hold the truth {covered.min(axis=None):.0%} to "
    f"{covered.max(axis=None):.0%} of the time. Next to zero they err on the safe side, since an "
    "estimate that would be negative moves up to zero and takes its interval along.",
    holds=[covered.min(axis=None, skipna=False) > 0.93, covered.iloc[0, 0] > 0.96],
)

# %% [markdown]
# ## Try it
#
# See what more privacy costs, with two coins in place of the die:
#
# ```bash
# leeway run survey -p forced_yes=0.25 -p forced_no=0.25 --out coins
# ```
#
# Where the noise comes from an imperfect test and has to be measured, read on:
# [a diagnostic study](diagnostic_study.ipynb).
