# %% [markdown]
# # Section 4.1: The data and the noise
#
# How do you test a method that claims to see through noise? With real noisy data you never learn
# what the truth was. So the paper starts from clean data and **spoils it on purpose**, which leaves
# the original as an answer key. This chapter meets the data set, the two ways of spoiling it
# (Eqs. 36 and 37), and the rules of the experiments that follow.

# %% tags=["parameters"]
data: str = "nursery"  # A bundled data set (nursery, car, chess, mushroom, votes) or a CSV path
target: str | None = None  # The class column; None means the last one
noise_level: float = 0.3  # The chance t that a cell is recorded wrongly [0, 1]
column: str | None = None  # The column to follow; None means the one with the most values
seed: int = 0  # Seed for Model R's matrix and for the noise [0, 1000000]

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from leeway import checks, experiments, noise, plots
from leeway.companion import sweeps
from leeway.companion.own_data import load_data
from leeway.companion.page import say, show, table, text
from leeway.companion.rerun import at_book_settings

at_book_settings("sec4_1_data", globals())

# %% [markdown]
# ## The data
#
# The paper uses Nursery, from the UCI repository. Each row is an application to a nursery school,
# and its class is the rank that a hierarchical decision model gave it.

# %%
X, y = load_data(data, target)
examples = pd.concat([X, y], axis=1).sample(3, replace=True, random_state=0)
table(examples.set_axis(["one row", "another", "a third"]).T)

# %%
classes = y.value_counts()
table(pd.DataFrame({"rows": classes, "share": classes / len(y)}))

# %%
say(f"""This run has {len(X):,} rows, {X.shape[1]} features and {len(classes)} classes. Always
answering {text(classes.index[0])} would be right {classes.iloc[0] / len(y):.1%} of the time: keep
that figure in mind, as the score of a classifier that has learned nothing from the features. The
rarest class, {text(classes.index[-1])}, has {classes.iloc[-1]:,} rows.""")

# %% [markdown]
# Two things about a feature will matter. One is how much it says about the class, measured here as
# mutual information: the bits of uncertainty about the class that its value removes. The other is
# its number of values $K$, which sets the [singular level](sec3_1_feature_noise.ipynb) $1 - 1/K$,
# where uniform noise wipes the feature out.

# %%
sizes = pd.Series({name: len(X[name].cat.categories) for name in X})
bits = experiments.information(X, y)
features = pd.DataFrame({"bits": bits, "values": sizes, "singular level": 1 - 1 / sizes})
table(features.sort_values("bits", ascending=False))

# %% tags=["hide-input"]
if (data, target) == ("nursery", None):
    measured = (
        f"{X.notna().all(axis=1).sum():,} complete rows, {len(classes)} classes and {X.shape[1]} "
    )
    measured += f"features, with {sizes.min()} to {sizes.max()} values."
    holds = {
        "rows": X.notna().all(axis=1).sum() == 12_960,
        "classes": len(classes) == 5,
        "features": X.shape[1] == 8,
        "values": sizes.between(3, 5),
    }
else:
    measured, holds = sweeps.unjudged("the Nursery data")
statement = (
    "Nursery has 12,960 complete rows, 5 classes and 8 nominal features, each with 3 to 5 values."
)
checks.claim("Section 4.1", statement, measured, holds, expect="partly", fails=["values"])
checks.erratum(
    "Section 4.1",
    f"The paper gives every feature 3 to 5 values, but `{sizes.idxmin()}` has {sizes.min()}, so "
    f"the first singular level is $t = {1 - 1 / sizes.min():g}$. Little harm is done: that "
    f"feature holds only {bits[sizes.idxmin()]:.3f} bits.",
    confirmed=sizes.min() < 3 and bits[sizes.idxmin()] < 0.01,
)

# %% [markdown]
# ## Two ways to spoil a cell
#
# Both noise models keep a cell's value with probability $1 - t$, independently of every other cell.
# They differ in where the mistakes go. **Model U**, for uniform, spreads them evenly over the other
# $K - 1$ values. Write $p_{ji}$ for the chance that the true value $x_i$ of $X$ is recorded, in $X'$,
# as $x_j$:
#
# $$
# P(X' = x_j \mid X = x_i) = p_{ji} =
# \begin{cases} 1 - t & \text{if } i = j, \\ \dfrac{t}{K - 1} & \text{if } i \ne j. \end{cases}
# $$ (paper-36)
#
# Real mistakes are seldom so fair: a 7 is misread as a 1 more often than as an 8. **Model R**, for
# random, makes *uneven* noise, in which each wrong value has its own chance $r_{ji}$:
#
# $$
# P(X' = x_j \mid X = x_i) = p_{ji} =
# \begin{cases} 1 - t & \text{if } i = j, \\ r_{ji} & \text{if } i \ne j, \end{cases}
# \qquad \sum_{j \ne i} r_{ji} = t.
# $$ (paper-37)
#
# The $r_{ji}$ are drawn once and then known, to the noise and to the learner alike. The paper does
# not say how to draw them. We draw each uniformly between 0 and 1, and scale them to sum to $t$.

# %% tags=["hide-input"]
name = sizes.idxmax() if column is None else column
if name not in X:
    raise ValueError(f"There is no feature {name!r}. Choose from {list(X)}.")
values = list(X[name].cat.categories)
say(f"Here are both models for the feature {text(name)}.")

# %%
models = {"Model U": noise.Uniform(noise_level), "Model R": noise.Random(noise_level, seed)}
matrices = {title: model.matrix(values, name) for title, model in models.items()}

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, figsize=(7.4, 3.5), sharey=True)
for ax, (title, m) in zip(axes, matrices.items()):
    plots.matrix(m, values, ax, title=title, digits=3).label_outer()
show(
    figure,
    "noise_models",
    finding="The same amount of noise, in different places.",
    caption=f"Both matrices are for "
    f"{text(name)} at $t = {noise_level:g}$. Read down a column: it gives the chance of each "
    "record for one true value, and sums to one.",
    alt="Two shaded square matrices with the same diagonal. Off the diagonal, Model U's cells are "
    "all equal, while Model R's are free to differ.",
)

# %% [markdown]
# ## Does the sampler obey the equations?
#
# Every experiment rests on the code that spoils the data, so it should not be taken on trust. We
# send each value through it many times, and count where it lands.


# %%
def landing_shares(model, draws=40_000):
    true = pd.Series(values, dtype=X[name].dtype).repeat(draws).reset_index(drop=True)
    seen = noise.corrupt(true.to_frame(name), model, random_state=seed)[name]
    return seen.groupby(true, observed=False).value_counts().unstack(0).loc[values] / draws


# %%
K, t = len(values), noise_level * (len(values) > 1)  # a lone value has nowhere to go
by_hand = np.where(np.eye(K), 1 - t, t / max(K - 1, 1))
how = "simulated records land where the formula says, to within sampling error"
checks.equation(36, how, landing_shares(models["Model U"]), by_hand, atol=0.013)

# %%
r = np.where(np.eye(K), 0, matrices["Model R"])
got = np.append(landing_shares(models["Model R"]), r.sum(axis=0))
expected = np.append((1 - t) * np.eye(K) + r, [t] * K)
how = "simulated records follow the drawn $r_{ji}$, which sum to $t$ for each true value"
checks.equation(37, how, got, expected, atol=0.013)
if K > 2 and t > 0:  # Model U would pass that check too
    uneven = not np.allclose(matrices["Model R"] / t, by_hand / t, rtol=0)
    checks.identity("Model R's chances are not all equal", uneven, True)

# %% [markdown]
# ## What the learner is left with
#
# Naive Bayes never looks at single rows, only at one table for each feature: how common each value
# is within each class. Here is such a table before and after Model U.

# %%
seen = noise.corrupt(X, models["Model U"], random_state=seed)
before, after = (pd.crosstab(y, rows[name], normalize="index") for rows in (X, seen))

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, figsize=(7.4, 3.3), sharey=True)
plots.heatmap(before, axes[0], title="Clean")
plots.heatmap(after, axes[1], title=f"Recorded at t = {noise_level:g}").label_outer()
show(
    figure,
    "tables",
    caption=f"**One table, before and after the noise.** The share of each value of {text(name)} within "
    "each class, counted over all rows. In a rare class the shares are mostly luck.",
    alt="Two shaded tables of classes by values, one counted from clean rows and one from noisy rows.",
)

# %% tags=["hide-input"]
changed = (seen != X) & X.notna()
say(f"""The noise changed {changed.to_numpy().mean():.1%} of the cells, which leaves
{1 - changed.any(axis=1).mean():.1%} of the rows untouched. LEEWAY will not try to mend any of them.
Its job is to get from the table on the right back to the one on the left.""")

# %% [markdown]
# ## The rules of the experiments
#
# A *sample* is one run: split the rows, spoil them, train and score.
#
# | | The paper | Where it is silent, this book |
# |---|---|---|
# | Split | 2/3 of the rows to train on, 1/3 to test | shuffles first, afresh for each sample |
# | Noise levels | $t$ from 0 to 1 in steps of 0.05 | reuses a sample's random numbers at every level, so that neighbouring levels share their luck |
# | Samples | 10 at each level, averaged | also shows their range, and draws new Model R matrices for each |
# | Rival | traditional naive Bayes, which takes the records as true | gives both methods the same rows, and smooths by adding one to each count |
# | Score | accuracy | splits the credit when classes tie, and adds the two measures below |
#
# Accuracy asks only whether the top class is right. **Log loss** also asks how sure the classifier
# was: it is the average of $-\ln p$, where $p$ is the probability given to the true class, so zero
# is perfect and a confident mistake costs dearly. Its unit is the *nat*, which is to the natural logarithm
# what the bit is to base two. The **error of the tables** skips prediction
# altogether. It is the share of probability that would have to move to turn a learned table into
# the one counted from the clean training rows, averaged over features and, by size, over classes.
#
# Differences in accuracy are given in percentage *points*. Our verdicts compare with what the
# paper's text says about each figure, not with its plotted curves.
#
# ## Try it
#
# Find the level at which a column's matrix goes blank, and its table with it:
#
# ```bash
# leeway run sec4_1 -p column=form -p noise_level=0.75 --out erased
# ```
#
# Before the first experiment, a surprise to prepare for:
# [mild noise does little harm](sec4_2_tolerance.ipynb), even if you ignore it.
