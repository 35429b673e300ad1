# %% [markdown]
# # Networks: Features that depend on each other
#
# Even on clean data, naive Bayes gets one Nursery application in ten wrong. No correction for noise
# can win those back, because the fault is in the model: it takes the features to be independent
# within each class. The paper's [last open problem](sec5_conclusions.ipynb) is to drop that
# assumption, and learn a Bayesian network from noisy data.
#
# This chapter is our answer, `LeewayNetwork`. **The paper's equations carry over one axis at a
# time. The hard part is knowing which dependences to believe, and the noisy rows can tell us.**

# %% tags=["parameters", "slow"]
data: str = "nursery"  # A bundled data set (nursery, car, chess, mushroom, votes) or a CSV path
target: str | None = None  # The class column; None means the last one
noise_levels: list[float] = [0, 0.1, 0.2, 0.4]  # Values of t [0, 1]
repeats: int = 1  # Samples at each noise level [1, 1000]
seed: int = 0  # Seed for the splits and the noise [0, 1000000]

# %% tags=["hide-cell"]
from functools import partial, reduce
from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import train_test_split

from leeway import (
    LeewayClassifier,
    LeewayNetwork,
    checks,
    datasets,
    diagrams,
    experiments,
    methods,
    noise,
    plots,
)
from leeway.companion import sweeps
from leeway.companion.own_data import load_data
from leeway.companion.page import save_results, say, show, table, text
from leeway.companion.rerun import at_book_settings
from leeway.methods import NETWORK, PAPER, TREES

X, y = load_data(data, target)
generator = np.random.default_rng(seed)
standard = at_book_settings("networks", globals())


def edges(parents):
    return {frozenset((parent, child)) for child in parents for parent in parents[child]}


def draw(parents, ax, title):
    """Draw the features in a ring, leaving out the class."""
    turns = np.linspace(0, 2 * np.pi, len(parents), endpoint=False)
    ring = dict(zip(parents, zip(np.sin(turns), np.cos(turns))))
    arrows = [(parent, child) for child in parents for parent in parents[child]]
    radius = min(0.24, 2.2 / len(ring))
    diagrams.graph(ring, arrows, radius=radius, fontsize=4 + 18 * radius, ax=ax)
    ax.set_title(title)


# %% [markdown]
# ## Tables with more axes
#
# In a network classifier, each of the $n$ features $X_j$ depends on the class $C$ and on a few other features, its
# *parents* $\mathbf U_j$:
#
# $$
# P(C, X_1, \dots, X_n) = P(C) \prod_j P(X_j \mid C, \mathbf U_j).
# $$
#
# So we need tables over several features at once. Every cell is spoiled independently, which turns
# Eq. {eq}`paper-3` for two features, with values $a$ and $b$ and noise matrices $M_A$ and $M_B$, into
#
# $$
# P(a', b' \mid c) = \sum_{a, b} M_A[a', a]\; M_B[b', b]\; P(a, b \mid c).
# $$
#
# That is one matrix on each axis of the table, and it is undone by one inverse on each axis. A
# noisy label is just one more axis. Take two yes-or-no features that always agree:

# %%
agree = np.array([[0.5, 0], [0, 0.5]])
flip = noise.Uniform(0.2).matrix(2)
recorded = flip @ agree @ flip.T
recovered = np.linalg.inv(flip) @ recorded @ np.linalg.inv(flip).T

# %% tags=["hide-input"]
stages = {"true": agree, "recorded": recorded, "recovered": recovered}
cells = pd.Index(["no, no", "no, yes", "yes, no", "yes, yes"], name="A, B")
table(pd.DataFrame({name: shares.ravel() for name, shares in stages.items()}, cells), digits=2)
alone, pair = np.linalg.det(flip), np.linalg.det(recorded) / np.linalg.det(agree)
say(f"""There is a price. Noise at $t = 0.2$ leaves {alone:.0%} of a difference in one feature, but
takes that toll twice from a pair, which keeps {pair:.0%} of its dependence. **Edges fade faster
than naive Bayes does,** and each further parent makes it worse.""")

# %% [markdown]
# The inverse can go negative, as it can in the paper. So it only starts the estimate. EM then climbs
# the likelihood of the recorded counts, with a prior that pulls each table towards naive Bayes's.
#
# ## Which edges to believe
#
# The candidate for a feature's next parent is the one most strongly linked to it in the recorded counts.
# We fit their table with the edge and without it, pass both fits through the noise, and compare their
# likelihoods on those counts. With a thousand rows, the gain must at least exceed what chance gives once
# in a thousand times, and so on. As noise grows the gain shrinks, and the first edge that fails ends
# the search.
#
# The graph grows one feature at a time, along the strongest links. With `max_parents=1` the edges
# form a tree (*tree-augmented* naive Bayes), or several where some are unsupported. Further parents
# must already share a table with the first, which keeps prediction exact and cheap.
#
# To test it, we plant a network with random tables, draw rows, and spoil a fifth of their cells.

# %%
planted = {"A": "", "B": "A", "C": "AB", "D": "C", "E": "D", "F": ""}
labels, rows = generator.integers(2, size=64_000), {}
for child, parents in planted.items():
    tables = generator.dirichlet([0.5] * 3, size=[2] + [3] * len(parents))
    chances = tables[labels, *(rows[parent] for parent in parents)]
    rows[child] = generator.multinomial(1, chances).argmax(axis=1)
spoiled = noise.corrupt(pd.DataFrame(rows), 0.2, generator)

# %%
learners = {"noise declared": 0.2, "noise ignored": 0}
graphs = {
    (name, size): LeewayNetwork(t, sharpen=False).fit(spoiled[:size], labels[:size]).parents_
    for name, t in learners.items()
    for size in [250, 1000, 4000, 16_000, 64_000]
}

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 3, figsize=(7.4, 2.7))
draw(planted, axes[0], "planted")
for ax, name in zip(axes[1:], learners):
    draw(graphs[name, len(labels)], ax, name)
show(
    figure,
    "planted",
    caption=f"The planted network, and the two learned from {len(labels):,} noisy rows. The class, "
    "a parent of every feature, is not drawn. An arrow's direction cannot be learned here, since "
    "other directions describe the same distribution: compare the links.",
    alt="Three graphs over the features A to F: the planted one, the one learned with the noise "
    "declared, and the one learned with the noise ignored.",
)
truth = edges(planted)
tally = {key: [len(edges(g) & truth), len(edges(g) - truth)] for key, g in graphs.items()}
tally = pd.DataFrame(tally, ["true edges", "false edges"]).stack(0).swaplevel().loc[[*learners]]
table(tally.rename_axis(columns="rows"))
checks.finding(
    f"With the noise declared, all {len(truth)} edges appear as rows grow, and no others. With it "
    "ignored, more rows bring *false* edges. A noisy copy of a feature no longer separates its "
    "neighbours, so they seem to depend on each other directly.",
    holds=edges(graphs["noise declared", 250]) < edges(graphs["noise declared", 64_000]) == truth
    and edges(graphs["noise ignored", 64_000]) > truth,
)

# %% [markdown]
# ## Where a graph is not enough
#
# Tables that describe each class well need not tell the classes apart well, above all once weak
# edges are gone. And some patterns show in no pair of features, so no edge ever leads to them. By
# default the network is therefore *sharpened*, in two steps.
#
# **The core.** Suppose that the informative features fit in one table. Then the graph's opinion $G$
# about them gets a power $\beta$, and a correction $w$ for each value and each pair of values in a row $\mathbf x$:
#
# $$
# P(c \mid \mathbf x) \;\propto\; G(c \mid \mathbf x)^{\beta}\,
# \exp\Big(\sum_j w_{c, x_j} + \sum_{j < k} w_{c, x_j, x_k}\Big).
# $$
#
# We fit it by passing that table through the noise, one axis at a time as before, and scoring it on
# the recorded counts.
#
# **The blend.** No one model suits every table, so four of them vote.
#
# | Member | Suits | Allows for noise by |
# |---|---|---|
# | Naive Bayes | few rows, independent features | the paper's equations |
# | The graph, with its core | features linked in twos and threes | the same, on each axis |
# | Clusters: several naive Bayes tables for each class | classes that come in distinct kinds | the same, in each cluster |
# | A kernel: regression on a row's likeness to other rows | ordered values, many interacting features | averaging over the true values that a cell may hide |
#
# The last two predict the *recorded* class, and the inverse of the label noise is applied to their
# answer. Member $m$ gives log odds $s_m$ for each class, and the blend adds them up:
#
# $$
# P(c \mid \mathbf x') \;\propto\; P(c) \exp\Big(b_c + \sum_m a_m\, s_m(c, \mathbf x')\Big).
# $$
#
# How do we choose the weights $a$ and shifts $b$, with no clean row to test them on? Hold some rows
# out from every member, pass the blend's opinion of them through the label noise $L$, and score it
# on the labels that were *recorded*:
#
# $$
# \sum_{\text{held out}} \log \sum_c L[c', c]\; P(c \mid \mathbf x').
# $$
#
# The weights that maximize this decide whom to trust, and also how sure to be. Where they gain
# little over naive Bayes alone, or over a constant, the blend falls back on those.
#
# Here are three ways in which a class can relate to eight yes-or-no features. We train on 600 rows, with
# a fifth of their labels flipped.

# %%
classes = generator.integers(2, size=3600)
coins = generator.integers(2, size=(3600, 8))
hints = classes[:, None] ^ (generator.random(coins.shape) < 0.3)  # the class, at times flipped
problems = {
    "independent hints": (hints, classes),
    "parity of three features": (coins, coins[:, :3].sum(axis=1) % 2),
    "a coin toss": (coins, classes),
}

# %%
outcomes = {}
for rule, (cells, truth) in problems.items():
    seen = cells[:600], noise.corrupt(truth[:600], 0.2, generator)
    alone, blend = (LeewayNetwork(label_noise=0.2, sharpen=s).fit(*seen) for s in (False, True))
    outcomes[rule] = {
        **blend.blend_.add_prefix("weight of "),
        "accuracy of the graph alone": alone.score(cells[600:], truth[600:]),
        "accuracy of the blend": blend.score(cells[600:], truth[600:]),
        "its mean confidence": blend.predict_proba(cells[600:]).max(axis=1).mean(),
    }

# %% tags=["hide-input"]
outcomes = pd.DataFrame(outcomes)
table(outcomes, digits=2)
independent, parity, toss = (outcomes[rule] for rule in problems)
checks.finding(
    "Where features are independent, the blend gives most weight to naive Bayes. It finds the "
    "parity, on which the graph alone can only guess. And where there is nothing to learn, it says "
    f"so: its confidence is {toss['its mean confidence']:.0%}.",
    holds=[
        independent.iloc[:4].idxmax() == "weight of naive Bayes",
        parity["accuracy of the blend"] > 0.95,
        parity["accuracy of the graph alone"] < 0.6,
        toss["its mean confidence"] < 0.56,
    ],
)

# %% [markdown]
# ## Classifying a noisy row
#
# Eq. {eq}`paper-16` sums over the true value of each feature separately. In a network the sums are
# linked:
#
# $$
# P(c, \mathbf x') = \sum_{\mathbf x} P(c, \mathbf x) \prod_j M_j[x'_j, x_j],
# $$
#
# where a missing cell has a factor of one. The library sums out children before their parents, so it
# never lists all the true rows. If every feature is in the core, the blend is written into the
# core's table, and the sum is exact for it too; otherwise each member allows for the noise in its own
# way. On the planted problem we can list the true rows, and compare.

# %%
model = LeewayNetwork(0.2, test_noise=0).fit(spoiled[:4000], labels[:4000])
every_row = pd.DataFrame(product(range(3), repeat=6), columns=list(planted))
joint = np.exp(model.predict_joint_log_proba(every_row))

matrix = noise.Uniform(0.3).matrix(3)
enumerated = reduce(np.kron, [matrix] * 2 + [np.ones((3, 3))] + [matrix] * 3) @ joint
summed = model.set_params(test_noise=0.3).predict_joint_log_proba(every_row.assign(C=np.nan))
checks.identity(
    "with noisy cells and a missing one, the two sums agree", np.exp(summed), enumerated
)

# %% [markdown]
# ## On real data
#
# Here is what the network finds in all the rows, first clean and then spoiled.

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, figsize=(7.6, 3.9))
found = {
    t: LeewayNetwork(t, sharpen=False).fit(noise.corrupt(X, t, seed), y).parents_ for t in (0, 0.2)
}
for ax, (t, parents) in zip(axes, found.items()):
    draw(parents, ax, f"t = {t:g}")
show(
    figure,
    "graph",
    caption=f"The graphs learned from {text(Path(data).name)}. Edges between features: {len(edges(found[0]))} "
    f"from clean rows, and {len(edges(found[0.2]))} at $t = 0.2$. The class is not drawn.",
    alt="Two graphs with the features in a ring, one learned from clean rows and one from noisy.",
)

# %% [markdown]
# Now the experiment of [Figure 3](fig3_uniform_noise.ipynb): train under Model U, here on two fifths
# of the rows, and test on the clean remainder. The rival to beat is what a practitioner would try first, gradient-boosted trees that take the
# records at face value. We give them early stopping and a little regularization, to keep
# them from fitting the noise.


# %%
class BoostedTrees(HistGradientBoostingClassifier):
    def fit(self, X, y):
        kept = np.bincount(y)[y] > 1  # early stopping cannot split a class of one row
        return super().fit(X[kept], y[kept])


trees = partial(BoostedTrees, early_stopping=True, l2_regularization=1)

# %%
rivals = methods.pick(PAPER) | {
    TREES: trees,
    "graph alone": partial(LeewayNetwork, sharpen=False),
    NETWORK: LeewayNetwork,
}
results = experiments.sweep(
    X,
    y,
    rivals,
    noise_levels,
    feature_noise=experiments.model_u,
    repeats=repeats,
    seed=seed,
    train_share=0.4,
)
save_results(results)

# %% tags=["hide-input"]
ax = plots.curves(results)
ax.set(xlabel="noise level $t$ in the training features")
show(
    ax,
    "accuracy",
    finding="The trees are at their best on clean data; the network leads under noise.",
    caption=sweeps.describe(results, data),
    alt="Accuracy against the training noise for the paper's naive Bayes, boosted trees, the graph "
    "alone and the whole network.",
)
accuracy = sweeps.rounded(experiments.summarize(results))
table(accuracy.rename(index="{:g}".format).rename_axis("t"))

# %% [markdown]
# ## Other tables, other noise
#
# Nursery suits the network, because all its features fit in the core. Here are two far wider
# tables: chess endgames, and scikit-learn's handwritten digits, whose pixels take ordered values (we
# keep the threes, fives and eights). Each meets three kinds of noise, and none.


# %% tags=["hide-input"]
def codes(X):
    return X.apply(lambda column: column.cat.codes)


def trial(X, y, feature_noise, label_noise):
    """Train on spoiled rows; return the errors on clean ones, and the network's overconfidence."""
    seen, asked, labels, truth = train_test_split(X, y, train_size=0.4, random_state=seed)
    seen = noise.corrupt(seen, feature_noise, seed)
    labels = noise.corrupt(labels, label_noise, seed + 1)
    naive = LeewayClassifier(feature_noise, label_noise, test_noise=0).fit(seen, labels)
    boosted = trees(random_state=seed).fit(codes(seen), labels)
    network = LeewayNetwork(feature_noise, label_noise, test_noise=0).fit(seen, labels)
    chances = network.predict_proba(asked)
    right = np.mean(chances.argmax(axis=1) == truth)
    return {
        "naive Bayes": 1 - naive.score(asked, truth),
        TREES: 1 - boosted.score(codes(asked), truth),
        NETWORK: 1 - right,
        "overconfidence": chances.max(axis=1).mean() - right,
    }


pixels, digits = load_digits(return_X_y=True, as_frame=True)
chosen = digits.isin([3, 5, 8])
others = {
    "chess": datasets.load_chess(),
    "digits": (pixels[chosen].astype("category"), digits[chosen]),
}

trials = {}
for name, (cells, names) in others.items():
    classes, truth = np.unique(names, return_inverse=True)
    shift = experiments.next_class(range(len(classes)))
    kinds = {
        "nothing": (0, 0),
        "30% of cells": (0.3, 0),
        "20% of labels": (0, 0.2),
        "30% of labels, to the next class": (0, shift(0.3)),
    }
    trials |= {(name, kind): trial(cells, truth, *both) for kind, both in kinds.items()}

trials = sweeps.rounded(pd.DataFrame(trials).T.rename_axis(["data", "noise in"]))
table(trials)
say("""The first three columns are shares of clean test rows wrong, from one sample each. The last is
the network's mean confidence, less its accuracy.""")

# %% [markdown]
# ## Verdict

# %% tags=["hide-input"]
lead = accuracy[NETWORK] - accuracy[TREES]
if standard:
    errors, gain = 1 - accuracy.loc[:0.2].mean(), accuracy[NETWORK] - accuracy[PAPER]
    checks.finding(
        f"On Nursery, averaged over $t = 0$, 0.1 and 0.2, the network gets {errors[NETWORK]:.1%} of "
        f"the rows wrong, the graph alone {errors['graph alone']:.1%} and the paper's method "
        f"{errors[PAPER]:.1%}. At every noisy level it is ahead of the trees, by at least "
        f"{sweeps.points(lead.loc[0.1:].min())}, and never half a point behind the paper's method.",
        holds=[
            accuracy.notna().all(axis=None),
            errors[NETWORK] < errors[PAPER] / 2,
            lead.loc[0.1:].min() > 0,
            gain.min() > -0.005,
        ],
    )
else:
    wins = ", ".join(f"{t:g}" for t in lead.index[lead < -1e-9])
    say(
        f"In this run's sweep the trees beat the network at {f'$t = {wins}$' if wins else 'no level'}."
    )

noisy = trials.drop(index="nothing", level="noise in").groupby("data").mean()
ratios = noisy[NETWORK] / noisy[TREES]
checks.finding(
    f"Averaged over the three kinds of noise, the network makes {ratios['chess']:.2f} of the trees' "
    f"errors on chess, and {ratios['digits']:.2f} on the digits.",
    holds=[trials.notna().all(axis=None), *(ratios < 1)],
)

# %% [markdown]
# ## Where it loses

# %% tags=["hide-input"]
lost = trials[trials[NETWORK] > trials[TREES]]
cases = "".join(
    f"  - {name}, with noise in {kind}: {row[TREES]:.1%} wrong against {row[NETWORK]:.1%}\n"
    for (name, kind), row in lost.iterrows()
)
gaps = trials["overconfidence"].abs()
name, kind = gaps.idxmax()
if standard:
    say(f"""- **To the trees.** They need no noise matrix, and they see a measurement whole, where the
  network sees ten bins. They win {len(lost)} of the {len(trials)} trials above.
{cases}- **In calibration.** The weights are chosen on rows as noisy as the training rows, and clean rows
  may deserve more confidence, or less. The widest gap above between confidence and accuracy is
  {sweeps.points(gaps.max())}, on {name} with noise in {kind}.
- **Where noise erases a feature.** No model can recover it, so the network
  [dips where naive Bayes does](fig3_uniform_noise.ipynb).""")

# %% [markdown]
# ## Try it
#
# See how much noise the network needs on the chess data to catch up with the trees:
#
# ```bash
# leeway run networks -p data=chess -p "noise_levels=[0, 0.02, 0.05, 0.1]" --out chess
# ```
