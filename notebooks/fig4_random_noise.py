# %% [markdown]
# # Figure 4: Training under uneven noise
#
# In [Figure 3](fig3_uniform_noise.ipynb), traditional naive Bayes shrugged off a training set in
# which half of the cells were wrong. Was that toughness, or luck in the choice of noise?
#
# Partly luck. On the paper's data, **mistakes that favour some values over others start to hurt much
# sooner,** and correcting them pays while most cells are still right.

# %% tags=["parameters"]
data: str = "nursery"  # A bundled data set (nursery, car, chess, mushroom, votes) or a CSV path
target: str | None = None  # The class column; None means the last one
noise_levels: list[float] | None = None  # Values of t; None means the paper's grid [0, 1]
repeats: int = 10  # Samples at each noise level [1, 1000]
seed: int = 0  # Seed for the splits and the noise [0, 1000000]
with_default: bool = False  # Whether to add a curve for the library's default estimator

# %% tags=["hide-cell"]
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from leeway import checks, experiments, methods, noise, plots
from leeway.companion import sweeps
from leeway.companion.own_data import load_data
from leeway.companion.page import save_results, say, show, table
from leeway.companion.rerun import at_book_settings
from leeway.methods import BAYES, PAPER, TRADITIONAL

X, y = load_data(data, target)
extra = [BAYES] if with_default else []
standard = at_book_settings("fig4_random_noise", globals())

# %% [markdown]
# ## How evidence changes sides
#
# Two equally common kinds of bird come in three colours. A brown bird is probably a sparrow, since
# brown is more common among sparrows than among finches.

# %%
colours = ["red", "brown", "grey"]
birds = pd.DataFrame([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]], ["finch", "sparrow"], colours)
table(birds, digits=1)

# %% [markdown]
# Two birdwatchers get the colour wrong equally often. The first errs evenly. The second mistakes red
# for brown, brown for grey and grey for red. How often does each write "brown"?

# %%
even = noise.Uniform(0.3).matrix(3)
uneven = np.array([[0.7, 0.0, 0.3], [0.3, 0.7, 0.0], [0.0, 0.3, 0.7]])
observers = {"truly brown": np.eye(3), "first watcher": even, "second watcher": uneven}
brown = pd.DataFrame({name: birds @ m[1] for name, m in observers.items()})
table(brown)

# %% tags=["hide-input"]
for_sparrow = brown.loc["sparrow"] / brown.loc["finch"]
checks.finding(
    f"Brown truly multiplies the odds of a sparrow by {for_sparrow.iloc[0]:.2f}. The first watcher "
    f"weakens that to {for_sparrow.iloc[1]:.2f}. The second turns it into {for_sparrow.iloc[2]:.2f}, "
    "which is evidence for a finch.",
    holds=for_sparrow.iloc[0] > for_sparrow.iloc[1] > 1 > for_sparrow.iloc[2],
)

# %% [markdown]
# Uniform noise shrinks and shifts a value's share alike in every class, so below the singular level
# it cannot change which class the value favours. Uneven noise can pour one value into another, and
# the evidence goes with it: many of the red finches now count as brown.
#
# ## The experiment
#
# Model R (Eq. {eq}`paper-37`) is uneven at random. Each sample draws a new matrix for every
# feature, and LEEWAY is told those matrices. The rest is as in Figure 3.

# %%
results = experiments.sweep(
    X,
    y,
    methods.pick(TRADITIONAL, PAPER, *extra),
    noise_levels,
    feature_noise=experiments.model_r,
    repeats=repeats,
    seed=seed,
    tables=False,
)
save_results(results)

# %% tags=["hide-input"]
ax = plots.curves(results, singular=experiments.singular_levels(X))
ax.set(xlabel="noise level $t$ in the training features", ylim=(-0.02, 1))
show(
    ax,
    "figure4",
    finding="Figure 4. The curves part earlier, and the samples disagree far more.",
    caption=sweeps.describe(results, data) + " The singular levels are Model U's, for comparison.",
    alt="Accuracy of traditional naive Bayes and of LEEWAY against the level of Model R noise in "
    "training, each in a band that shows the range of the samples.",
)
table(100 * sweeps.key_numbers(results).rename_axis(index="% right at t", columns=None), digits=1)

# %% tags=["hide-input"]
if standard:
    half = results[results["noise_level"] == 0.5].groupby("method")["accuracy"]
    mean, low, high = half.mean(), half.min(), half.max()
    say(f"""At $t = 0.5$ the traditional classifier averages {mean[TRADITIONAL]:.1%}, and LEEWAY
{mean[PAPER]:.1%}. The bands say more than the means. Depending on the matrices it was dealt, the
traditional classifier scores anything from {low[TRADITIONAL]:.0%} to {high[TRADITIONAL]:.0%} at that
one level, while LEEWAY stays between {low[PAPER]:.0%} and {high[PAPER]:.0%}. The number $t$ says how
many cells are wrong, and that alone does not tell you the damage.""")

# %% tags=["hide-output"]
table(sweeps.all_numbers(results))

# %% [markdown]
# ## No single bad level
#
# Model U erases a feature completely, at one exact level. A random matrix hardly ever does that. It
# loses one *contrast* at a time, such as "more red, less grey", each at a level of its own, or just
# comes close to losing it. We can follow the weakest contrast by its **signal**: the share of it
# that survives the noise. For Model U, that is the size of the $\lambda$ of
# [section 3.1](sec3_1_feature_noise.ipynb).

# %%
fine = np.linspace(0, 1, 61)
families = {
    "Model U": [noise.Uniform],
    "Model R": [lambda t, k=k: noise.Random(t, seed + k) for k in range(6)],
}
signals = {
    (size, name): [[model(t).channel(size).signal for t in fine] for model in models]
    for size in (3, 5)
    for name, models in families.items()
}

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, figsize=(7.2, 2.8), sharey=True)
for ax, size in zip(axes, (3, 5)):
    drawn = ax.plot(fine, np.transpose(signals[size, "Model R"]), color="#56B4E9", linewidth=1)
    (uniform,) = ax.plot(fine, signals[size, "Model U"][0], color="black", linestyle="--")
    ax.set(title=f"{size} values", xlabel="noise level $t$", ylim=(0, 1))
axes[0].set_ylabel("signal")
axes[1].legend([uniform, drawn[0]], ["Model U", "Model R"])
show(
    figure,
    "signal",
    finding="Each random matrix has its own weak spot.",
    caption="The signal left by Model U, and by "
    f"{len(drawn)} draws of Model R. Where it reaches zero, the matrix is singular.",
    alt="Two panels in which signal falls from one as the noise level rises. Model U makes a sharp "
    "V. The Model R curves bottom out at scattered levels.",
)

# %% [markdown]
# Averaged over samples, those scattered weak spots make a broad valley where Model U made sharp
# notches. They also explain why a high level is no longer a safe one.
#
# ## Verdicts
#
# The paper describes Figures 3 and 4 together, so we put the same five tests to both.

# %% tags=["hide-input"]
judge = partial(checks.claim, "Section 4.2, Figure 4")
statement = "Traditional naive Bayes tolerates Model R up to $t = 0.5$."
judge(statement, *sweeps.tolerance(results), expect="not reproduced")
statement = "Under mild Model R noise, LEEWAY does at least as well."
judge(statement, *sweeps.keeping_up(results))
statement = "Under Model R, LEEWAY is at its worst from 0.6 to 0.8, and varies more there."
judge(statement, *sweeps.dip(results))
statement = "From $t = 0.6$, Model R quickly takes traditional naive Bayes to zero."
judge(statement, *sweeps.collapse(results), expect="partly", fails=["it reaches zero"])
statement = "Beyond its dip, LEEWAY's accuracy under Model R stays high."
judge(statement, *sweeps.recovery(results), expect="not reproduced")

# %% [markdown]
# A statement about a range of levels must hold at [every one of them](../book/claims.md), so a miss
# at the edge counts against it. Weigh these misses lightly: the paper does not say how it drew its
# matrices, and a milder draw behaves more like Model U.
#
# ## Try it
#
# One sample is one set of matrices. Run a few seeds, and see how different Figure 4 can look:
#
# ```bash
# leeway run fig4 -p repeats=1 --vary seed=1,2,3 --out draws
# ```
#
# So far the test rows have been clean. In [Figure 5](fig5_noisy_test.ipynb) they are not.
