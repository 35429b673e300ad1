# %% [markdown]
# # A wrong noise model
#
# The paper assumes that the noise is known. In practice its level $t$ is often a guess. What does a bad guess
# cost, and can the data expose one?
#
# This chapter is ours. **A rough guess costs little accuracy, but spoils the tables. And the data can
# expose a guess that overstates the damage, but never one that understates it.**

# %% tags=["parameters"]
data: str = "nursery"  # A bundled data set (nursery, car, chess, mushroom, votes) or a CSV path
target: str | None = None  # The class column; None means the last one
true_level: float = 0.3  # The level t of the noise that is really there [0, 1]
noise_levels: list[float] | None = None  # Declared values of t; None means the paper's grid [0, 1]
repeats: int = 10  # Samples at each declared level [1, 1000]
seed: int = 0  # Seed for the splits and the noise [0, 1000000]

# %% tags=["hide-cell"]
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from leeway import LeewayClassifier, checks, experiments, plots
from leeway.companion import sweeps
from leeway.companion.own_data import load_data
from leeway.companion.page import save_results, say, show, table, text
from leeway.companion.rerun import at_book_settings
from leeway.errors import NoiseMismatchWarning
from leeway.methods import BAYES

X, y = load_data(data, target)
standard = at_book_settings("wrong_noise", globals())

# %% [markdown]
# ## The wrong stretch
#
# Model U shrinks every share's distance from uniform by the signal $\lambda = 1 - tK/(K - 1)$, for a
# feature with $K$ values at noise level $t$, and Eq. {eq}`paper-9` divides by it. Divide by the $\hat\lambda$ of a wrong $t$,
# and the estimate $\hat P$ of the share of value $x$ in class $c$ obeys
#
# $$ \hat P(x \mid c) - \frac1K = \frac{\lambda}{\hat\lambda} \left( P(x \mid c) - \frac1K \right) . $$
#
# Take a true share of $0.8$ with a fifth of the answers flipped, so that $0.68$ is recorded.

# %%
answers, declared = pd.DataFrame({"answer": ["yes", "no"]}), np.array([0, 0.1, 0.2, 0.3, 0.8])
fits = [
    LeewayClassifier(t, method="paper", alpha=0, weights="counts").fit(
        answers, ["all"] * 2, [68, 32]
    )
    for t in declared
]
found = [fit.conditional("answer").loc["all", "yes"] for fit in fits]
table(pd.DataFrame([found], pd.Index(["recovered"], name="declared t"), map(str, declared)))
checks.identity("these follow the formula.", found, 0.5 + 0.6 / (1 - 2 * declared) * 0.3)

# %% [markdown]
# Too low a guess leaves part of the noise in. Too high a guess exaggerates the pattern. A guess on the
# wrong side of the singular level turns it upside down.
#
# ## A test of fit
#
# Noise sets a floor. If a fifth of all answers are flipped, then at least a fifth are recorded as yes,
# even if nobody means it. Counts below that floor, by more than sampling error, could not have come
# from the declared noise, whatever the truth.
#
# Every fit makes this test. For each class and column it finds the true table that explains the counts
# best. What is left unexplained (the *deviance*, twice the log of a likelihood ratio) is compared with
# a chi-squared limit. The limit is set so that data
# which do follow their noise model raise a false alarm in under one fit in ten thousand.

# %%
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    model = LeewayClassifier(0.2, weights="counts")
    model.fit(answers, ["all"] * 2, [17, 83])  # below the floor, by luck
    model.fit(answers, ["all"] * 2, [100, 900])  # too far below for luck

checks.identity("only one of the two fits warns.", len(caught), 1)
say(f"> {text(caught[0].message)}")

# %% [markdown]
# ## The experiment
#
# The real noise stays fixed, and we tell the learner one level after another.

# %%
warnings.simplefilter("ignore", NoiseMismatchWarning)  # we count them instead
told = {BAYES: lambda noise_level: LeewayClassifier(noise_level, test_noise=0)}
warned = {"warned": lambda model: model.report_["mismatch"].any()}
plan = {"feature_noise": true_level, "repeats": repeats, "seed": seed, "extras": warned}
results = experiments.sweep(X, y, told, noise_levels, **plan)
save_results(results)

# %% tags=["hide-input"]
figure, axes = plt.subplots(2, 2, figsize=(7.4, 4.8), sharex=True)
for ax, measure in zip(axes.flat, [*experiments.MEASURES, "warned"]):
    plots.curves(results, measure, ax, legend=False, markersize=4)
    ax.axvline(true_level, color="black", linewidth=0.8, linestyle="--")
    ax.set_xlabel("declared $t$" if ax in axes[1] else "")
axes[0, 1].set(yscale="log")
axes[1, 1].set(ylabel="share of fits that warn", ylim=(-0.05, 1.05))
show(
    figure,
    "declared",
    finding="The right level gives the best tables, and a higher one is caught.",
    caption=sweeps.describe(results, data) + f" The dashed line is the true level, {true_level:g}.",
    alt="Accuracy, log loss, the error of the tables and the share of fits that warn, each against "
    "the declared noise level.",
)
means = results.groupby("noise_level")[[*experiments.MEASURES, "warned"]].mean()
shown = (means[:0.6] if standard else means).rename_axis("declared t")
table(shown.rename(index="{:g}".format, columns=lambda name: name.replace("_", " ")))

# %% tags=["hide-input"]
if standard:
    accuracy, error, alarms = means["accuracy"], means["table_error"], means["warned"]
    checks.finding(
        f"Accuracy forgives a rough guess: from 0.2 to 0.4 it stays between {accuracy[0.2:0.4].min():.1%} "
        f"and {accuracy[0.2:0.4].max():.1%}. The tables do not. Their error is {error[0.3]:.3f} at the true "
        f"level, {error[0.2]:.3f} at 0.2 and {error[0.4]:.3f} at 0.4. No fit warns at or below the true "
        f"level, and every fit does from {alarms[alarms < 1].index.max() + 0.05:g} on.",
        holds=[
            results.notna().all(axis=None),
            np.ptp(accuracy[0.2:0.4]) < 0.02,
            error.idxmin() == 0.3,
        ]
        + [alarms[:0.3].max() == 0, alarms[0.4:].min() == 1, means["log_loss"].idxmin() > 0.3],
    )
    say("""Log loss is lowest a little *above* the true level. Naive Bayes is underconfident on Nursery, and
exaggerating its tables happens to help. So do not estimate $t$ by tuning it for the best score.

The test is this sharp because Nursery has values that never occur in some class, so their
recorded shares sit right on the floor. Where every true probability is well above zero, a level can be
overstated a good way before it shows.""")

# %% [markdown]
# ## What to do
#
# A guess that leaves *more* signal than there is, $|\hat\lambda| > |\lambda|$, can never be caught from the
# counts alone, since extra noise looks just like a flatter truth. Below the singular level, that means
# any guess that is too low. Nor need a guess on the wrong side of that level be caught. So a fit without a warning proves little. If you can, measure the noise with
# [an audit](real_noise.ipynb). If you cannot, fit at both ends of the plausible range, and report only
# the conclusions that hold at both.
#
# ## Try it
#
# Near a singular level, a small mistake can put the guess on the wrong side of it:
#
# ```bash
# leeway run wrong_noise -p true_level=0.6 --out near_singular
# ```
