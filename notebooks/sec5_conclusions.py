# %% [markdown]
# # Section 5: Conclusions
#
# What should you take away from the paper, and when should you reach for its method?
#
# Its central idea holds up. **Known noise acts on a probability table as a matrix, so it can
# be undone without repairing a single row.** What that gains you depends on the noise, and what it
# costs is data. This chapter puts both on one page, and then follows the paper's open questions.

# %% tags=["parameters"]
repeats: int = 10  # Noisy samples in each situation [1, 1000]
seed: int = 0  # Seed for the splits and the noise [0, 1000000]

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from leeway import checks, experiments, methods, noise, plots
from leeway.companion import sweeps
from leeway.companion.page import save_results, say, show, table
from leeway.companion.rerun import at_book_settings
from leeway.datasets import load_nursery
from leeway.joint import clinic
from leeway.solvers import paper

rng = np.random.default_rng(seed)
at_book_settings("sec5_conclusions", globals())

# %% [markdown]
# ## The method in four lines
#
# Let $\Theta$ be a feature's true table, with a row for each class, and $Q$ the table that you count.
# Let $B$ hold the odds of each mistake in the feature, and $A$ the make-up of each recorded class.
# $B^{\mathsf T}$ is the transpose of $B$, with rows and columns exchanged.
#
# | Where the noise is | What you count | What to do |
# |---|---|---|
# | [Training features](sec3_1_feature_noise.ipynb) | $Q = \Theta B^{\mathsf T}$ | Solve Eq. {eq}`paper-5` |
# | [Training labels](sec3_2_class_noise.ipynb) | $Q = A\,\Theta$ | Find the prior, and solve Eq. {eq}`paper-20` |
# | [Both](sec3_3_joint_noise.ipynb) | $Q = A\,\Theta B^{\mathsf T}$ | Solve Eq. {eq}`paper-34`, then Eq. {eq}`paper-35` |
# | [The row to classify](fig2_test_noise.ipynb) | | Score it with $\Theta B^{\mathsf T}$, for its own $B$: Eq. {eq}`paper-16` |
#
# If a solution is not a table of probabilities, take the valid table that fits best.
#
# ## What it gains
#
# Here are seven situations on Nursery, each scored on clean test rows. The first five are points from
# the paper's experiments, where uniform noise is Model U and uneven noise is Model R. The last two
# have noisy labels, which the paper treats in theory only: a share $t$ of each class is given the
# label of the next rank up, and the top rank that of the bottom.

# %% tags=["hide-input"]
X, y = load_nursery()
uniform, uneven = experiments.model_u, experiments.model_r
shifted = experiments.next_class(["not_recom", "recommend", "very_recom", "priority", "spec_prior"])
situations = {  # the level, the noise in the features, the noise in the labels
    "Mild uniform noise": (0.2, uniform, None),
    "Uneven noise": (0.5, uneven, None),
    "Nearly singular noise": (0.65, uniform, None),
    "One step heavier": (0.7, uniform, None),
    "Heavy uniform noise": (0.9, uniform, None),
    "Labels moved one class on": (0.4, None, shifted),
    "Those labels, and uneven noise": (0.4, uneven, shifted),
}

# %%
rivals = methods.pick(methods.TRADITIONAL, methods.PAPER, methods.BAYES)
settings = {"repeats": repeats, "seed": seed, "tables": False}
runs = {
    name: experiments.sweep(X, y, rivals, [t], feature_noise=cells, label_noise=labels, **settings)
    for name, (t, cells, labels) in situations.items()
}

# %% tags=["hide-input"]
results = pd.concat(runs, names=["situation"]).reset_index("situation").drop(columns="table_error")
save_results(results)
scores = results.groupby(["situation", "method"], sort=False)["accuracy"]
mean, low, high = (
    scores.agg(how).unstack().loc[list(situations), list(rivals)] for how in ("mean", "min", "max")
)
fig, ax = plt.subplots(figsize=(7.6, 4.5))
for shift, method in zip((-0.22, 0, 0.22), rivals):
    heights, look = np.arange(len(mean)) + shift, plots.style(method) | {"linestyle": ""}
    ax.hlines(heights, low[method], high[method], color=look["color"], linewidth=1.2)
    ax.plot(mean[method], heights, label=method, **look)
for row in range(0, len(mean), 2):
    ax.axhspan(row - 0.5, row + 0.5, color="#f3f3f3", zorder=0)
ax.set_yticks(range(len(mean)), [f"{name}\n$t$ = {t}" for name, (t, *_) in situations.items()])
ax.set(xlabel="Accuracy on clean test rows", xlim=(-0.02, 1), ylim=(len(mean) - 0.5, -0.5))
fig.legend(loc="outside upper center", ncols=3)
shown = sweeps.rounded(mean)
gain = shown[methods.PAPER] - shown[methods.TRADITIONAL]
show(
    fig,
    "situations",
    finding="The paper's method gains little under mild noise, loses under nearly singular noise, and gains elsewhere.",
    caption=sweeps.describe(results, "nursery", bands=False)
    + " Lines run from the worst sample to the best. The Bayesian default is "
    "[our extension](better_estimator.ipynb).",
    alt="A dot plot of the accuracy of traditional naive Bayes, LEEWAY and the Bayesian default in "
    "seven situations.",
)
table((100 * shown.assign(**{"LEEWAY's gain": gain})).rename_axis(index="% right", columns=None), 1)

# %% tags=["hide-input"]
nearest, beyond = gain["Nearly singular noise"], gain["One step heavier"]
checks.finding(
    f"Near a singular level, one step decides. At $t = 0.7$ the paper's method gains "
    f"{sweeps.points(beyond)}. At 0.65, the level nearest to the 2/3 that erases Nursery's most telling "
    f"feature, it *loses* {sweeps.points(-nearest)} to making no correction at all.",
    holds=[
        results.notna().all(axis=None),
        nearest < -sweeps.DRAW,
        (gain.iloc[1:].drop("Nearly singular noise") > sweeps.DRAW).all(),
    ],
)

# %% [markdown]
# We chose those situations, so they cannot settle the paper's closing claim. That takes every level
# of [Figure 3](fig3_uniform_noise.ipynb) and [Figure 4](fig4_random_noise.ipynb). The
# [Claims](../book/claims.md) page has all the other verdicts.

# %% tags=["hide-input"]
pair = methods.pick(methods.TRADITIONAL, methods.PAPER)
u, r = (
    sweeps.advantage(experiments.sweep(X, y, pair, feature_noise=family, **settings))
    for family in (uniform, uneven)
)
checks.claim(
    "Section 5",
    "LEEWAY improves accuracy on data with corrupted features.",
    f"Against traditional naive Bayes under Model U, {u.measured} Under Model R, {r.measured}",
    holds={"under Model U": u.holds, "under Model R": r.holds},
)

# %% [markdown]
# ## What it costs
#
# Eq. {eq}`paper-9` divides by the signal $\lambda$, the share of a difference that survives the noise,
# and so magnifies sampling error by $1/\lambda$.
# Sampling error falls with the square root of the number of rows. To win back what the noise took,
# you therefore need roughly $1/\lambda^2$ times as many. We can watch this in the
# [clinic](sec2_problem.ipynb), by estimating the fevers of patients with a cold.

# %%
cold = clinic().p("fever", given="illness").loc["cold"].to_numpy()


def error(level, patients):
    """The root mean square error of the paper's estimate, over many samples."""
    channel = noise.Uniform(level).channel(3)
    counted = rng.multinomial(patients, channel(cold), size=2000) / patients
    return np.sqrt(np.mean((paper.project(channel.inverse(counted)) - cold) ** 2))


# %% tags=["hide-input"]
levels, sizes = [0, 0.2, 0.4, 0.6], [100, 1_000, 10_000, 100_000]
errors = pd.DataFrame({f"{n:,} rows": [error(t, n) for t in levels] for n in sizes})
errors.index = [f"t = {t}, signal {noise.Uniform(t).channel(3).signal:.1f}" for t in levels]
table(errors)
signal = noise.Uniform(levels[-1]).channel(3).signal
say(f"""Compare the first and the last row. With a signal of {signal:.1f}, it takes {sizes[3]:,} noisy
rows to reach an error of {errors.iloc[3, 3]:.3f}, where {sizes[1]:,} clean ones reach
{errors.iloc[0, 1]:.3f}.""")

# %% tags=["hide-input"]
checks.claim(
    "Section 5",
    "The more data, the more accurate the estimates.",
    f"At each of {len(levels)} noise levels the error falls with every tenfold increase in rows: "
    f"at $t = {levels[-1]}$, from {errors.iloc[3, 0]:.3f} with {sizes[0]} rows to "
    f"{errors.iloc[3, 3]:.3f} with {sizes[3]:,}.",
    holds=(np.diff(errors) < 0).all(),
)

# %% [markdown]
# ## Before you use it
#
# - **Know your noise.** The method takes the matrix on trust, and a
#   [wrong one](wrong_noise.ipynb) gives wrong tables however much data you have.
# - **Look at the signal.** Near the singular level the records say almost nothing, and the paper's
#   correction can do harm. The library's `report_` gives each column's signal, and [error bars](error_bars.ipynb) show what is left.
# - **Keep the two label matrices apart.** How labels get flipped is
#   [not the same](sec3_2_class_noise.ipynb) as who is behind each label.
# - **Say whether new rows are noisy.** If they are as noisy as the training rows, correcting the
#   features [cancels out](fig2_test_noise.ipynb).
#
# ## The questions that the paper leaves open
#
# It closes with three, and each has a chapter here.
#
# 1. How many rows does a reliable classifier need? See [sample size](sample_size.ipynb).
# 2. What if each cell comes with its own probabilities, in place of one value? See
#    [uncertain data](uncertain_data.ipynb).
# 3. What if the features depend on each other, [as Nursery's do](sec2_problem.ipynb)? See
#    [networks](networks.ipynb).
#
# ## Try it
#
# See whether the picture survives other samples:
#
# ```bash
# leeway run sec5 -p seed=1 -p repeats=30 --out again
# ```
#
# Or leave Nursery behind, and [bring your own data](your_data.ipynb).
