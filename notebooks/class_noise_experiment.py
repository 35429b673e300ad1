# %% [markdown]
# # Noisy labels: Section 3.2 put to the test
#
# The paper [derives a correction](sec3_2_class_noise.ipynb) for noisy class labels, but never tests
# it. Does it work?
#
# On Nursery it does, with two catches. **It needs the right matrix, which is not the one that first comes to
# mind. And it pays in accuracy mainly when the mistakes have a direction, or swamp the truth.**
# This experiment is ours, run by [the paper's rules](sec4_1_data.ipynb#the-rules-of-the-experiments).

# %% tags=["parameters", "slow"]
data: str = "nursery"  # A bundled data set (nursery, car, chess, mushroom, votes) or a CSV path
target: str | None = None  # The class column; None means the last one
noise_levels: list[float] | None = None  # Values of t; None means the paper's grid [0, 1]
repeats: int = 10  # Samples at each noise level [1, 1000]
seed: int = 0  # Seed for the splits and the noise [0, 1000000]
class_order: list[str] | None = None  # Who is next to whom; None means Nursery's ranks, or as read
moved: float = 0.4  # The share of labels moved in the close-up [0, 1]
synthetic_level: float = 0.3  # The share of wrong labels in the synthetic data [0, 0.35]

# %% tags=["hide-cell"]
import warnings
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from leeway import checks, experiments, methods, noise, plots
from leeway.channel import compatibility
from leeway.companion import sweeps
from leeway.companion.own_data import load_data
from leeway.companion.page import save_results, say, show, table, text
from leeway.companion.rerun import at_book_settings
from leeway.errors import NoiseMismatchWarning
from leeway.methods import BAYES, CLEAN, LITERAL, PAPER, TRADITIONAL

# One rival below is given a wrong matrix on purpose, and the library would keep saying so.
warnings.simplefilter("ignore", NoiseMismatchWarning)

X, y = load_data(data, target)
standard = at_book_settings("class_noise_experiment", globals())
classes = list(y.cat.categories)
ranks = ["not_recom", "recommend", "very_recom", "priority", "spec_prior"]
order = ranks if set(ranks) == set(classes) else classes
if class_order is not None:
    if sorted(class_order) != sorted(classes):
        raise ValueError(f"class_order must list each of {classes} once, got {class_order}.")
    order = class_order
sweep = partial(experiments.sweep, repeats=repeats, seed=seed)

# %% [markdown]
# ## Three ways to mislabel
#
# Models U and R carry over from [section 4.1](sec4_1_data.ipynb), with classes in place of values.
# We add a third, closer to how people err: a grader who is too generous moves a share $t$ of each
# class to the **next class** up. To keep every class equally noisy, the last wraps round to the
# first.

# %%
families = {
    "Model U": experiments.model_u,
    "Model R": experiments.model_r,
    "Next class": experiments.next_class(order),
}

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 3, figsize=(7.8, 3.1), sharey=True)
for ax, (name, family) in zip(axes, families.items()):
    plots.matrix(family(moved, seed).matrix(order), order, ax, title=name)
    ax.label_outer()
show(
    figure,
    "label_noise",
    caption=f"**Three kinds of label noise,** each at $t = {moved:g}$. A column gives the chance of "
    f"each label for one true class. The order of the classes is {', '.join(map(text, order))}.",
    alt="Three shaded matrices with the same diagonal. The rest of each column is spread evenly, "
    "spread at random, or put into the next class.",
)

# %% [markdown]
# ## Two ways to read the paper
#
# Those matrices run forwards: given the class, which label? Eq. {eq}`paper-20` needs the reverse:
# given the label, which class? The two can be far apart.

# %%
flips = noise.Uniform(moved).matrix(order)
shares = y.value_counts(normalize=True)[order]
trust = np.diag(compatibility(flips, shares.to_numpy()))
both_ways = {"class keeps its label": np.diag(flips), "label is right": trust}
table(pd.DataFrame({"share of rows": shares} | both_ways))

# %% [markdown]
# Under Model U every class keeps its label equally often. But the label of a rare class is mostly
# worn by strays from the common ones, so it is seldom right. Eq. {eq}`paper-21` assumes that the
# *last* column is constant. We compare four ways of dealing with this:
#
# - **Traditional** naive Bayes believes the labels.
# - **Eq. 24 literal** puts the share of wrong labels in for $t$ in Eq. {eq}`paper-24`, as a hurried
#   reader would. The paper does not say to do this, but its only worked example invites it.
# - **LEEWAY** is the paper's method with the right matrix. It recovers the class shares from the
#   labels, and reverses the noise by Bayes' rule, a step that the paper leaves to the reader.
# - The **Bayesian default** of this library uses the same knowledge, and a
#   [prior belief about the tables](better_estimator.ipynb).
#
# ## The experiment
#
# Only the training labels are spoiled. All features are clean, and we score against the true classes.

# %%
rivals = methods.pick(TRADITIONAL, LITERAL, PAPER, BAYES)
runs = {name: sweep(X, y, rivals, noise_levels, label_noise=f) for name, f in families.items()}
results = pd.concat(runs, names=["noise_model", None]).reset_index("noise_model")
save_results(results)

# %% tags=["hide-input"]
figure, axes = plt.subplots(3, 3, figsize=(7.8, 7.6), sharex=True, sharey="row")
singular = {
    "Model U": experiments.singular_levels(y),
    "Next class": [] if len(order) % 2 else [0.5],
}
for column, (name, run) in zip(axes.T, runs.items()):
    for ax, measure in zip(column, experiments.MEASURES):
        plots.curves(run, measure, ax, singular=singular.get(name, []), legend=False, markersize=3)
    column[0].set_title(name)
axes[1, 0].set_yscale("log")
axes[1, 0].yaxis.set_major_formatter("{x:g}")
for ax in axes.flat:
    ax.label_outer()
plots.shared_legend(axes)
show(
    figure,
    "class_noise",
    finding="With the right matrix, accuracy holds up wherever the labels keep some signal.",
    caption=sweeps.describe(results, data)
    + " In the lower two rows, lower is better. Where they agree, the default's curve hides LEEWAY's.",
    alt="Nine panels: accuracy, log loss and table error against the share of wrong labels, under "
    "Model U, Model R and moves to the next class, with four methods in each.",
)

# %% tags=["hide-input"]
means = results.groupby(["noise_level", "noise_model", "method"], sort=False)[
    list(experiments.MEASURES)
].mean()
# Near a singular level the labels say nothing, and luck decides.
chance = np.array(singular["Model U"])
middle = min(means.index.levels[0], key=lambda t: (any(abs(t - chance) < 0.15), abs(t - 0.499)))
say(f"A slice through all nine panels, at $t = {middle:g}$:")
table(
    means.loc[middle].rename_axis([None, None]).rename(columns=lambda name: name.replace("_", " "))
)
if standard:
    u, r, up = (means.loc[0.5].loc[name] for name in families)
    checks.finding(
        f"**Evenly spread mistakes hardly move the decisions.** With half of the labels wrong under Model U, "
        f"believing them scores {u['accuracy'][TRADITIONAL]:.1%} and correcting them "
        f"{u['accuracy'][PAPER]:.1%}. The gain is in the probabilities, where log loss falls from "
        f"{u['log_loss'][TRADITIONAL]:.2f} to {u['log_loss'][PAPER]:.2f}.",
        holds=results.notna().all(axis=None)
        and abs(u["accuracy"][TRADITIONAL] - u["accuracy"][PAPER]) < 0.02
        and u["log_loss"][PAPER] < u["log_loss"][TRADITIONAL] / 2,
    )
    worst = experiments.summarize(runs["Next class"]).min(skipna=False)
    checks.finding(
        f"**Mistakes with a direction are the most harmful, and the easiest to undo.** With half "
        f"of the labels moved up, the traditional classifier scores {up['accuracy'][TRADITIONAL]:.1%}. "
        f"LEEWAY never falls below {worst[PAPER]:.1%} at any level. Even at $t = 1$ nothing is lost: "
        "the classes have only been renamed.",
        holds=up["accuracy"][TRADITIONAL] < min(0.7, *(m["accuracy"][TRADITIONAL] for m in (u, r)))
        and worst[PAPER] > 0.88,
    )
    checks.finding(
        f"**The wrong matrix can be worse than none.** Under Model U at $t = 0.5$, the literal reading "
        f"scores {u['accuracy'][LITERAL]:.1%}, and under Model R {r['accuracy'][LITERAL]:.1%}, against "
        f"{u['accuracy'][TRADITIONAL]:.1%} and {r['accuracy'][TRADITIONAL]:.1%} with no correction.",
        holds=all(m["accuracy"][LITERAL] < m["accuracy"][TRADITIONAL] - 0.03 for m in (u, r)),
    )

# %% [markdown]
# Where Model U is singular, the labels are pure chance. They no longer say even which classes are
# common, so no method can do better than guess. The literal reading uses Model U's matrix whatever
# the noise, so it gives up at that level in the other columns too.
#
# The means behind all nine panels:

# %% tags=["hide-output"]
for measure in experiments.MEASURES:
    for name, run in runs.items():
        numbers = experiments.summarize(run, measure).rename(index="{:g}".format)
        table(numbers.rename_axis(f"{name}: {measure.replace('_', ' ')} at t"))

# %% [markdown]
# ## How close to clean labels?
#
# The fairest yardstick is the same split with no label spoiled. And since "next" depends on how the
# classes are lined up, we try both the order above and the alphabetical one, which is what a script
# that adds one to the class number would use.

# %%
lineups = {"order above": order, "alphabetical": sorted(order)}
contenders = methods.pick(CLEAN, TRADITIONAL, PAPER, BAYES)
close_up = partial(sweep, X, y, contenders, [moved], tables=False)
scores = pd.DataFrame()
for name, lineup in lineups.items():
    run = close_up(label_noise=experiments.next_class(lineup))
    scores[name] = sweeps.rounded(experiments.summarize(run).iloc[0])
table(scores)

# %% tags=["hide-input"]
lost = scores.loc[CLEAN] - scores
checks.finding(
    f"With {moved:.0%} of the labels moved to the next class, the default is within one point of "
    f"training on clean labels. It loses {sweeps.points(lost.loc[BAYES].iloc[0])} in the order above and "
    f"{sweeps.points(lost.loc[BAYES].iloc[1])} in alphabetical order. Believing the labels loses "
    f"{sweeps.points(lost.loc[TRADITIONAL].iloc[0])} and {sweeps.points(lost.loc[TRADITIONAL].iloc[1])}.",
    holds=(lost.loc[BAYES] < 0.01).all(),
)

# %% [markdown]
# ## A world in which Eq. 21 is true
#
# Eq. 24 is correct algebra, so it should work where its premise holds. Let us build such a world:
# three classes of unequal size, and five features that are independent given the class.

# %%
rng, prior = np.random.default_rng(seed), np.array([0.6, 0.2, 0.2])
true_class = rng.choice(3, 30_000, p=prior)
tables = rng.dirichlet(np.ones(4), size=(5, 3))  # feature, class, value
features = np.transpose([rng.multinomial(1, t[true_class]).argmax(axis=1) for t in tables])

# %% [markdown]
# For Eq. 21 to hold, the labelling must be such that *each label* is right with probability $1 - t$.
# We solve for the label shares that this implies, and turn the matrix round to get the labelling
# process. It exists only if no class is rarer than $t/(S - 1)$, for $S$ classes, which is why it
# cannot be staged on data with a very rare class.


# %%
def as_in_eq21(t, seed):
    backwards = noise.Uniform(t).matrix(3)  # P(class | label), indexed [label, class]
    label_shares = np.linalg.solve(backwards.T, prior)
    return noise.Matrix(backwards * label_shares[:, None] / prior)


worlds = {"Eq. 21 holds": as_in_eq21, "Labels flipped evenly": experiments.model_u}
staged = {
    name: sweep(features, true_class, rivals, [synthetic_level], label_noise=f)
    for name, f in worlds.items()
}

# %% tags=["hide-input"]
outcome = pd.concat(
    {
        name: run.groupby("method", sort=False)[list(experiments.MEASURES)].mean()
        for name, run in staged.items()
    }
)
table(outcome.rename_axis([None, None]).rename(columns=lambda name: name.replace("_", " ")))
true_there, flipped = (outcome["table_error"][name] for name in worlds)
checks.finding(
    f"Both worlds have {synthetic_level:.0%} of their labels wrong. Where Eq. 21 holds, Eq. 24 recovers "
    f"the tables to within {true_there[LITERAL]:.3f}, as LEEWAY does ({true_there[PAPER]:.3f}). Where "
    f"labels are flipped, it is off by {flipped[LITERAL]:.3f}, against {flipped[PAPER]:.3f}. The "
    "equation is sound; it just describes a different kind of noise.",
    holds=pd.concat(staged).notna().all(axis=None)
    and abs(true_there[LITERAL] - true_there[PAPER]) < 0.003
    and flipped[LITERAL] > 3 * flipped[PAPER],
)

# %% [markdown]
# ## Try it
#
# With two classes of nearly equal size, the forward and backward matrices almost agree. See whether
# the literal reading is forgiven on the chess data:
#
# ```bash
# leeway run class_noise -p data=chess -p repeats=3 --out chess-labels
# ```
#
# Next, we [spoil features and labels together](joint_noise_experiment.ipynb).
