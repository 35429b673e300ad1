# %% [markdown]
# # Real noise: what people say they weigh
#
# All the noise so far was made by us, and so it obeyed the paper's assumptions. Does the method help
# when nobody arranged that?
#
# The US health survey NHANES asks people their height and weight, and also measures them. That gives a
# rare data set with both the recorded and the true value. This chapter, which is ours, asks **how much
# of the error goes away if we measure a fraction of the people**, and why not all of it.

# %% tags=["parameters"]
group: str = "diabetes"  # The column that plays the class [diabetes, sex]
audit_size: int = 1000  # People who are measured as well as asked [400, 4000]
repeats: int = 100  # Random audits [1, 10000]
seed: int = 0  # Seed for choosing the audits [0, 1000000]

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

from leeway import LeewayClassifier, checks, noise, plots
from leeway.companion.page import save_results, say, show, table
from leeway.companion.rerun import at_book_settings
from leeway.datasets import load_nhanes
from leeway.methods import BAYES, TRADITIONAL

standard = at_book_settings("real_noise", globals())

# %% [markdown]
# ## The noise
#
# We put each adult into one of four bands of body mass index (BMI) twice: by what they reported,
# and by what was measured. Those whose diabetes was called borderline are left out.

# %%
people = load_nhanes().query("diabetes != 'borderline'").astype({group: str})
sizes = list(people["measured_bmi"].cat.categories)
everyone = noise.Audited(people["reported_bmi"], people["measured_bmi"]).matrix(sizes)

# %% tags=["hide-input"]
wrong = people["reported_bmi"] != people["measured_bmi"]
lighter = people["reported_bmi"] < people["measured_bmi"]
ax = plots.matrix(everyone, sizes, plt.subplots(figsize=(4.4, 3.3))[1])
ax.set(xlabel="measured", ylabel="reported")
show(
    ax,
    "matrix",
    finding="Real noise is uneven.",
    caption=f"How each measured band was reported, by {len(people):,} "
    "adults in NHANES 2017-2018. Each column sums to one.",
    alt="A four by four matrix with a strong diagonal, and more weight just above it than below.",
)
say(f"""The reported band is wrong for {wrong.mean():.0%} of them. It looks nothing like Model U: errors
go almost only to a neighbouring band, and {lighter.sum() / wrong.sum():.0%} of them go to a lighter one.""")

# %% [markdown]
# ## An audit
#
# Now pretend that measuring is expensive. We measure a random few, estimate the matrix from their
# pairs, and use it to correct the reports of *everyone else*.


# %%
def audit(repeat):
    """Return a model of the unmeasured people, their true table, and the audit's own."""
    shuffled = people.sample(frac=1, random_state=np.random.default_rng([seed, repeat]))
    measured, rest = shuffled[:audit_size], shuffled[audit_size:]
    matrix = noise.Audited(measured["reported_bmi"], measured["measured_bmi"])
    model = LeewayClassifier(matrix).fit(rest[["reported_bmi"]], rest[group])
    return model, tabulate(rest), tabulate(measured)


def tabulate(some):
    return LeewayClassifier().fit(some[["measured_bmi"]], some[group]).recorded("measured_bmi")


model, truth, _ = audit(0)

# %% tags=["hide-input"]
low, high = model.interval("reported_bmi")
figure, axes = plt.subplots(1, 2, figsize=(7.4, 2.8), sharex=True, sharey=True)
dots = {method: plots.style(method) | {"linestyle": ""} for method in (TRADITIONAL, BAYES)}
for ax, name in zip(axes, model.classes_):
    ax.hlines(
        sizes, low.loc[name], high.loc[name], color=dots[BAYES]["color"], alpha=0.35, linewidth=7
    )
    ax.plot(model.recorded("reported_bmi").loc[name], sizes, label="reported", **dots[TRADITIONAL])
    ax.plot(model.conditional("reported_bmi").loc[name], sizes, label="recovered", **dots[BAYES])
    ax.plot(truth.loc[name], sizes, "k|", markersize=14, label="measured")
    ax.set(title=f"{group}: {name}", xlabel="share")
plots.shared_legend(axes)
show(
    figure,
    "recovered",
    caption=f"One audit of {audit_size:,} people, applied to the others. Bars are 95% intervals, "
    "which include the audit's own error.",
    alt="Reported, recovered and measured shares of the four BMI bands, in each of two groups.",
)

# %% [markdown]
# One audit can be lucky, so we repeat it. The error of a table is its *total variation distance* from
# the measured one: the share of people who would have to change band to make the two agree. There
# is an obvious rival, too: forget the reports, and use the table of the measured people alone.

# %% tags=["hide-input"]
records = []
for repeat in range(repeats):
    model, truth, alone = audit(repeat)
    recovered = model.conditional("reported_bmi")
    tables = {"as reported": model.recorded("reported_bmi"), "recovered": recovered}
    for method, found in (tables | {"audit alone": alone}).items():
        errors = (found - truth).abs().sum(axis=1, skipna=False) / 2
        records += [(method, repeat, name, error) for name, error in errors.items()]
results = pd.DataFrame(records, columns=["method", "repeat", group, "table_error"])
save_results(results)
errors = results.pivot_table("table_error", group, "method", sort=False)
errors.loc["mean"] = errors.mean()
table(errors.rename_axis(index=f"error, by {group}", columns=None))

before, after, alone = errors.loc["mean"]
each = results.pivot_table("table_error", "repeat", "method")
say(
    f"Correction beats the raw reports in {(each['recovered'] < each['as reported']).sum()} of {repeats} audits."
)
checks.finding(
    f"An audit of {audit_size:,} people cuts the mean error from {before:.3f} to {after:.3f}. The audit "
    f"alone is not far behind, at {alone:.3f}. So correction matters most where an audit holds few of "
    "a group, or did not record the group at all.",
    holds=[results.notna().all(axis=None), after < 0.6 * before, 0 < alone - after < 0.01],
)

# %% [markdown]
# ## Where the assumption fails
#
# Eq. {eq}`paper-2` assumes that, given the true value, the report does not depend on the class: one
# matrix serves everybody. With everyone measured, we can test that. The table gives the share who
# report a lighter band than they are in, and a chi-squared test of equal matrices.

# %% tags=["hide-input"]
splits = people[["diabetes", "sex"]].astype(str)
splits["age"] = np.where(people["age"] < 60, "under 60", "60 or over")
parts, chances = {}, {}
for name, side in splits.items():
    parts[name] = lighter.groupby([side, people["measured_bmi"]], observed=True).mean().unstack()
    tests = [
        stats.chi2_contingency(pd.crosstab(side[rows], lighter[rows]), correction=False)
        for rows in (people["measured_bmi"] == size for size in sizes[1:])
    ]
    chances[name] = stats.chi2.sf(sum(t.statistic for t in tests), sum(t.dof for t in tests))
shares = pd.concat(parts)[sizes[1:]].rename_axis(index=["split by", ""], columns=None)
shares["p-value"] = [f"{chances[name]:.1g}" for name, _ in shares.index]
table(shares, digits=2)

# %% tags=["hide-input"]
obese = shares["obese"]
if standard:
    say(f"""One matrix does not quite serve everybody. Of the obese, {obese["diabetes", "no"]:.0%} of those without
diabetes report a lighter band, but {obese["diabetes", "yes"]:.0%} of those with it. A matrix estimated from all
together therefore corrects the second group too much. No larger audit will cure that, and the intervals
do not cover it.

Age and sex matter as well. So a matrix measured in one population may not carry over to an older or a
younger one.""")
checks.finding(
    f"The noise depends on the class ($p = {chances['diabetes']:.1g}$), so the paper's assumption is "
    "false here. The correction is useful all the same.",
    holds=[chances["diabetes"] < 0.05, obese["diabetes", "no"] > obese["diabetes", "yes"]],
)

# %% [markdown]
# If the shares are all you want, and the measured people are among your own rows, you can do without the
# assumption: `survey.prevalence(reported, by=group, true=measured)` gives each group its own error
# rates, as in [the diagnostic study](diagnostic_study.ipynb).
#
# ## Try it
#
# A smaller audit holds very few people with diabetes. See how correction and the audit alone compare then:
#
# ```bash
# leeway run real_noise -p audit_size=400 --out small_audit
# ```
#
# The shares here describe this sample. Without the survey's weights, they are not estimates for the
# United States.
