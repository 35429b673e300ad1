# %% [markdown]
# # Figure 5: When the test rows are noisy too
#
# LEEWAY can learn nearly clean tables from very noisy rows. Can it also classify a noisy row as well
# as a clean one?
#
# No, and nothing can. **Noise in training can be averaged away, but noise in the row in front of you
# cannot.** It sets a ceiling, and this chapter watches both classifiers work beneath it.

# %% tags=["parameters"]
data: str = "nursery"  # A bundled data set (nursery, car, chess, mushroom, votes) or a CSV path
target: str | None = None  # The class column; None means the last one
noise_levels: list[float] | None = None  # Values of t; None means the paper's grid [0, 1]
repeats: int = 10  # Samples at each noise level [1, 1000]
seed: int = 0  # Seed for the splits and the noise [0, 1000000]
test_level: float = 0.2  # The fixed level of Model U in the test rows [0, 1]
with_default: bool = False  # Whether to add a curve for the library's default estimator

# %% tags=["hide-cell"]
from functools import partial

import numpy as np

from leeway import LeewayClassifier, checks, experiments, methods, noise, plots
from leeway.companion import sweeps
from leeway.companion.own_data import load_data
from leeway.companion.page import save_results, say, show, table
from leeway.companion.rerun import at_book_settings
from leeway.methods import BAYES, CLEAN, PAPER, TRADITIONAL

X, y = load_data(data, target)
extra = [BAYES] if with_default else []
standard = at_book_settings("fig5_noisy_test", globals())

# %% [markdown]
# ## A ceiling that no learner can lift
#
# Picture the easiest task there is: three equally common classes, and one feature that simply names
# the class. You know this perfectly, and you know the noise. For each record, the best you can do is
# to pick the class most likely to have produced it.

# %%
joint = noise.Uniform(test_level).matrix(3) / 3  # P(record, class)
best = joint.max(axis=1).sum()

# %%
say(f"""With noise of level {test_level:g} in the record, that is right {best:.0%} of the time. More
training data would not help, since there is nothing left to learn. A table is an average over
thousands of rows, whose errors balance out in a way we can calculate. A row to classify is a sample
of one.""")

# %% [markdown]
# ## The experiment
#
# We repeat the sweep of [Figure 3](fig3_uniform_noise.ipynb), but now spoil the test rows as well,
# at one fixed level. LEEWAY is told both levels, and classifies by Eq. {eq}`paper-16`.

# %%
sweep = partial(experiments.sweep, X, y, repeats=repeats, seed=seed, tables=False)
rivals = methods.pick(TRADITIONAL, PAPER, *extra)
results = sweep(rivals, noise_levels, feature_noise=experiments.model_u, test_noise=test_level)
save_results(results)

# %% [markdown]
# For reference, we also score a classifier that was trained on clean rows, once on clean test rows
# and once on the noisy ones.

# %%
reference = sweep(methods.pick(CLEAN), [0, test_level], test_noise=experiments.model_u)
on_clean, on_noisy = sweeps.rounded(experiments.summarize(reference))[CLEAN][[0, test_level]]

# %% tags=["hide-input"]
ax = plots.curves(results, singular=experiments.singular_levels(X), legend=False)
ax.axhline(on_clean, label="clean training, clean test", **plots.style(CLEAN))
ax.axhline(
    on_noisy,
    label="clean training, noisy test",
    color="#555555",
    linewidth=0.9,
    linestyle=(0, (6, 3)),
    zorder=1,
)
ax.set(xlabel="noise level $t$ in the training features", ylim=(-0.02, 1))
ax.legend(*plots.entries(ax), loc="lower left")
show(
    ax,
    "figure5",
    finding="Figure 5. The shape of Figure 3, under a lower ceiling.",
    caption=sweeps.describe(results, data) + f" The test rows have noise of level {test_level:g}.",
    alt="Accuracy on noisy test rows against the noise level in training, for traditional naive "
    "Bayes and LEEWAY. Two horizontal lines show what clean training gives on clean and noisy rows.",
)
numbers = sweeps.key_numbers(results, levels=[0, 0.3, 0.5, 0.6, 0.65, 0.7, 0.75, 0.8, 0.9, 1])
table(100 * numbers.rename_axis(index="% right at t", columns=None), digits=1)

# %% tags=["hide-input"]
accuracy = sweeps.rounded(experiments.summarize(results))
say(f"""The gap between the two horizontal lines, from {on_clean:.1%} to {on_noisy:.1%}, is the price of
the test noise alone. The gap from the second line to a curve is the price of the training noise.""")
if standard:
    say(f"""LEEWAY pays little of that second price outside its dip: {sweeps.points(on_noisy - accuracy[PAPER][1])}
when every single training cell is wrong. The traditional classifier collapses as before, but only to
{accuracy[TRADITIONAL][1]:.1%}. It still has everything backwards, and now and then a wrong test cell
cancels the mistake.""")

# %% tags=["hide-output"]
table(sweeps.all_numbers(results))

# %% [markdown]
# ## Which correction does the work?
#
# LEEWAY made two corrections here: it recovered the clean tables, and then it allowed for the noise
# in the test rows. To separate them, we add a classifier that makes the first and skips the second,
# and train all three under heavy noise.

# %%
trusting = partial(LeewayClassifier, method="paper", alpha=1, test_noise=0)
steps = {"no correction": rivals[TRADITIONAL], "training only": trusting, "both": rivals[PAPER]}
apart = sweep(steps, [0.9], feature_noise=experiments.model_u, test_noise=test_level)
scores = sweeps.rounded(apart.groupby("method", sort=False)[["accuracy", "log_loss"]].mean())
table(scores.rename(columns={"log_loss": "log loss"}))

# %% tags=["hide-input"]
gains, loss = np.diff(scores["accuracy"]), scores["log_loss"]
checks.finding(
    f"At $t = 0.9$, correcting the training noise gains {sweeps.points(gains[0])}, and allowing for "
    f"the test noise {sweeps.points(gains[1])} more. What the second step buys is better "
    f"probabilities: log loss falls from {loss['training only']:.2f} to {loss['both']:.2f}. A "
    "classifier that trusts a noisy row mostly picks the same class, but is too sure of it.",
    holds=gains[0] > 0.5 and abs(gains[1]) < 0.01 and loss["both"] < 0.8 * loss["training only"],
)

# %% [markdown]
# ## Verdicts

# %% tags=["hide-input"]
where = "Section 4.2, Figure 5"
measured, holds = sweeps.ceiling(results)
if len(holds) and (data, target, test_level) == ("nursery", None, 0.2):  # as in the paper
    holds["from 0.9"], holds["to 0.7"] = abs(on_clean - 0.9) < 0.02, abs(on_noisy - 0.7) < 0.02
checks.claim(
    where,
    "The best accuracy comes at $t = 0$, and on Nursery test noise of 0.2 lowers it from 0.9 to 0.7.",
    f"From {on_clean:.3f} to {on_noisy:.3f}, with test noise of {test_level:g}. {measured}",
    holds,
)
tests = [sweeps.tolerance, sweeps.keeping_up, sweeps.dip, sweeps.collapse, sweeps.recovery]
checks.claim(
    where,
    "Otherwise the curves have the properties of Figures 3 and 4.",
    *sweeps.together([test(results) for test in tests]),
    expect="partly",
    fails=["it reaches zero"],
)

# %% [markdown]
# ## Try it
#
# Make the test rows so noisy that their patterns are upside down too. Now the traditional classifier
# does best when its training data are at their worst. Can you see why?
#
# ```bash
# leeway run fig5 -p test_level=0.9 --out inverted
# ```
#
# [Figure 6](fig6_test_sweep.ipynb) turns that dial all the way from 0 to 1.
