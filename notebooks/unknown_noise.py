# %% [markdown]
# # When nobody knows the noise
#
# The paper starts from a known matrix. Most people with noisy labels have none. Can the data supply it?
#
# This chapter is ours. **If each class is common and the features can tell it from the rest, they can:
# the matrix, the wrong labels and a corrected classifier all follow. If classes overlap or rows are
# few, noise may go unproven, and the labels are left as they are. A rare class's noise may be put on the wrong class.**
#
# ## On your own file
#
# Put in your file and its column of labels. Rows with a blank label are left out.
#
# ```python
# import pandas as pd
#
# from leeway import CorrectedClassifier
#
# rows = pd.read_csv("labelled.csv").dropna(subset="label")
# model = CorrectedClassifier().fit(rows.drop(columns="label"), rows["label"])
# print(model.summary_)
# print(model.suspects().head(10))
# ```
#
# Or get the matrix and the rows to check as [a report](your_data.ipynb), without writing code:
#
# ```bash
# leeway run your_data -p data=labelled.csv -p target=label -p label_noise=estimate --out labels
# ```
#
# The rest of this chapter adds noise to clean data, so that the answers can be checked.

# %% tags=["parameters"]
data: str = "nursery"  # A bundled data set (nursery, car, chess, mushroom, votes) or a CSV path
target: str | None = None  # The class column; None means the last one
noise_level: float = 0.3  # The share of labels moved to the next class [0.05, 0.45]
rows: int = 1200  # Training rows, up to three quarters of the data [50, 100000]
seed: int = 0  # Seed for the split, the noise and the folds [0, 1000000]

# %% tags=["hide-cell"]
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from leeway import CorrectedClassifier, checks, datasets, noise, plots
from leeway.companion.own_data import load_data
from leeway.companion.page import save_results, say, show, table, text
from leeway.companion.rerun import at_book_settings

standard = at_book_settings("unknown_noise", globals())
features, labels = load_data(data, target)
sizes = labels.value_counts()
common = labels.isin(sizes.index[sizes >= min(sizes.max() / 10, sizes.nlargest(2).min())])
features, labels = features[common], labels[common].cat.remove_unused_categories()
order = np.random.default_rng(seed).permutation(len(labels))
train, test = np.split(order, [min(rows, len(order) * 3 // 4)])
X, y, X_test, y_test = (part.iloc[i] for i in (train, test) for part in (features, labels))
classes = sorted(y.cat.categories)


def compare(true, fitted):
    """Draw a matrix beside its estimate. Return the figure, and each column's error."""
    estimate = fitted.label_noise_.reindex_like(true).fillna(0)
    figure, axes = plt.subplots(1, 2, figsize=(7.2, 3.2))
    plots.matrix(true, ax=axes[0], title="True")
    plots.matrix(estimate, ax=axes[1], title="Estimated")
    return figure, (estimate - true).abs().sum() / 2


# %% [markdown]
# ## The idea
#
# A classifier that is trained on noisy labels learns the truth with the noise mixed in. For a row $x$,
# with true class $c$ and recorded label $c'$:
#
# $$ P(c' \mid x) = \sum_c P(c' \mid c) \, P(c \mid x) . $$
#
# Suppose that some rows leave no doubt of their class, so that $P(c \mid x) = 1$. Among those rows,
# the shares of the recorded labels are a column of the matrix. If 70 of 100 unmistakable cats are
# labelled "cat", then 30% of cats are mislabelled.
#
# `CorrectedClassifier` takes four steps.
#
# 1. It predicts each row with a model that did not see it. A model that had seen it would vouch for
#    its label.
# 2. It reads a first matrix from the surest rows. Then it takes turns: undo the matrix on the
#    predictions by Eq. {eq}`paper-5`, sharpen them as far as the recorded labels bear out, and improve
#    the matrix by EM.
# 3. It decides. Where classes merely overlap, ever surer rows have ever fewer mistakes. Under noise,
#    the mistakes level off. Only then is anything corrected.
# 4. Bayes' rule gives each row's true class: $P(c \mid x, c') \propto P(c' \mid c) \, P(c \mid x)$.
#
# ## The matrix

# %% tags=["hide-input"]
if standard:
    say(f"""We use [Nursery](sec4_1_data.ipynb), whose applications for a school place are not
recommended (`not_recom`), or given `priority` or special priority (`spec_prior`). **We chose these data
to suit the method,** after trying several: the features decide the class, and we leave out the
{(~common).sum()} rows of two rare classes. Harder cases come at the end.""")
else:
    say(f"""We use {len(classes)} classes of {text(Path(data).name)}, and leave out {(~common).sum():,}
rows of rare classes: those under a tenth of the size of the largest.""")

# %% [markdown]
# We move some of the labels to the next class, and tell the model nothing.


# %%
def next_class(classes):
    stay = np.eye(len(classes))
    moves = (1 - noise_level) * stay + noise_level * np.roll(stay, 1, axis=0)
    return pd.DataFrame(moves, classes, classes)


true_noise = next_class(classes)
recorded = noise.corrupt(y, noise.Matrix(true_noise), seed)
model = CorrectedClassifier(random_state=seed).fit(X, recorded)

# %% tags=["hide-input"]
figure, gaps = compare(true_noise, model)
show(
    figure,
    "matrix",
    caption=f"**The label matrix, and its estimate from {len(y):,} noisy rows.** Each column sums to one.",
    alt="The true and the estimated noise matrix, side by side as shaded grids.",
)
checks.finding(
    f"No column of the estimate misplaces more than {gaps.max():.1%} of its probability.",
    holds=[*(gaps < 0.05), model.corrected_],
)
say(f"The model's `summary_` reads: *{model.summary_}*")

# %% [markdown]
# If noise was found and no class is rare, pass `noise.Matrix(model.label_noise_)` wherever
# leeway takes noise. It covers only mistakes that strike at random within a class.
#
# ## The wrong labels
#
# `suspects` lists the rows, most doubtful first. We made the noise, so we can add the truth.

# %%
suspects = model.suspects().assign(truth=y)
table(suspects.head().rename_axis("row"))

# %% tags=["hide-input"]
is_wrong = suspects["recorded"].to_numpy() != suspects["truth"].to_numpy()
checked = np.arange(1, len(suspects) + 1)
ax = plt.subplots(figsize=(5.6, 3.2))[1]
ax.plot(checked, is_wrong.cumsum(), label="found")
ax.plot(checked, suspects["probability_wrong"].cumsum(), "--", label="as the model expects")
ax.plot(checked, checked * is_wrong.mean(), ":", color="#555555", label="checking at random")
ax.set(xlabel="rows checked, most doubtful first", ylabel="wrong labels")
ax.legend()
show(
    ax,
    "suspects",
    caption="**What checking the suspects in order would find.**",
    alt="Wrong labels found against rows checked, beside the model's expectation and a random order.",
)
n_wrong = is_wrong.sum()
say(f"""There are {n_wrong:,} wrong labels, and the model expects
{suspects["probability_wrong"].sum():,.0f}. Its first {n_wrong:,} suspects hold
{is_wrong[:n_wrong].sum():,} of them.""")

# %% [markdown]
# ## Any classifier
#
# By default, the model blends naive Bayes, a linear model, a forest, boosted trees and a kernel, each as
# far as it predicts held-out labels. Or give it a classifier or pipeline of your own, whose predicted
# classes it changes only if that does clearly better on held-out rows. If you do know the matrix, pass it as `label_noise`.

# %%
linear = make_pipeline(
    OneHotEncoder(handle_unknown="ignore"), LogisticRegression(C=10, max_iter=999)
)
trees = HistGradientBoostingClassifier(max_iter=30, learning_rate=0.2)
estimators = {"default": None, "logistic regression": linear, "boosted trees": trees}
ways = {"ignored": None, "estimated": "estimate", "known": noise.Matrix(true_noise)}


def accuracy(estimator, label_noise):
    corrected = CorrectedClassifier(estimator, label_noise, random_state=seed)
    return corrected.fit(X, recorded).score(X_test, y_test)


# %% tags=["hide-input"]
found = [(name, way, accuracy(e, n)) for name, e in estimators.items() for way, n in ways.items()]
results = pd.DataFrame(found, columns=["estimator", "noise", "accuracy"])
save_results(results)
scores = results.pivot_table("accuracy", "estimator", "noise", sort=False)
table(scores.rename_axis(index="test accuracy", columns=None).add_prefix("noise "))
gains = 100 * (scores["estimated"] - scores["ignored"])
checks.finding(
    f"On {len(y_test):,} clean test rows, estimating the noise changes accuracy by {gains.iloc[0]:+.1f} "
    f"points for the default, {gains.iloc[1]:+.1f} for logistic regression and {gains.iloc[2]:+.1f} for "
    "the trees. The estimate is only as good as the model behind it, so a known matrix is still worth "
    "having.",
    holds=[
        results.notna().all(axis=None),
        *(gains > 1),
        scores["known"].mean() > scores["estimated"].mean(),
    ],
)

# %% [markdown]
# ## Where it fails
#
# **A rare class has too few sure rows.** We put the same noise on the Car data, which rates cars as
# unacceptable (`unacc`), acceptable (`acc`), `good` or very good (`vgood`). Few are good or very good.

# %%
cars, ratings = (part.sample(1200, random_state=seed) for part in datasets.load_car())
car_noise = next_class(sorted(ratings.cat.categories))
misrated = noise.corrupt(ratings, noise.Matrix(car_noise), seed)
starved = CorrectedClassifier(random_state=seed).fit(cars, misrated)

# %% tags=["hide-input"]
figure, gaps = compare(car_noise, starved)
show(
    figure,
    "rare",
    caption=f"**The same, for {len(cars):,} cars.** Compare the columns `good` and `vgood`.",
    alt="The true and the estimated noise matrix of the four classes of Car, side by side.",
)
rare, n_cars = ["good", "vgood"], ratings.value_counts()
mistaken_for, next_one = (
    np.array([matrix[c].drop(c).idxmax() for c in rare])
    for matrix in (starved.label_noise_, car_noise)
)
checks.finding(
    f"Both rare columns put their noise on the wrong class. With {n_cars['good']} and {n_cars['vgood']} rows, `good` and `vgood` "
    f"misplace {gaps['good']:.0%} and {gaps['vgood']:.0%} of their probability, against at most "
    f"{gaps.drop(rare).max():.0%} for the common classes. Do not reuse such a matrix.",
    holds=[*(gaps[rare] > 0.15), *(gaps.drop(rare) < 0.1), *(mistaken_for != next_one)],
)

# %% [markdown]
# **Overlap looks like noise.** If the surest cats are labelled "cat" seven times in ten, perhaps the
# labels are perfect, and three of them really are dogs that the features cannot tell from cats. No
# amount of data decides that. To see it, we go back to our first data, keep the labels *clean* and
# hide half of the columns.

# %%
some = X.columns[::2]
blurred = CorrectedClassifier(random_state=seed).fit(X[some], y)

# %% [markdown]
# **A consistent mistake looks like truth.** The model assumes that a wrong label depends on the class
# alone. Here we instead mislabel every row that has one value in the first column.

# %%
struck = X.iloc[:, 0] == X.iloc[:, 0].mode()[0]
biased = y.mask(struck, y.map(dict(zip(classes, [*classes[1:], classes[0]]))).astype(y.dtype))
fooled = CorrectedClassifier(random_state=seed).fit(X, biased)

# %% tags=["hide-input"]
cases = {
    "moved to the next class": (model, recorded != y),
    "the same, with rare classes": (starved, misrated != ratings),
    "clean, overlapping": (blurred, np.zeros(len(y))),
    "a consistent mistake": (fooled, biased != y),
}
summary = pd.DataFrame(
    [
        (
            wrong.mean(),
            m.suspects()["probability_wrong"].mean(),
            m.corrected_,
        )
        for m, wrong in cases.values()
    ],
    pd.Index(cases, name="labels"),
    ["share wrong", "estimated", "corrected_"],
)
table(summary)
really, said = summary["share wrong"].iloc[-1], summary["estimated"]
overlap, mistake = said.iloc[-2:]
checks.finding(
    f"On clean labels with overlap, the model takes {overlap:.0%} to be wrong. The consistent mistake "
    f"spoils {really:.0%} of the labels, and the model finds {mistake:.0%}.",
    holds=[overlap > 0.05, mistake < really / 4],
)

# %% [markdown]
# So an estimate covers only the noise that strikes at random within a common class, and overlap that no
# column can reduce passes for such noise. For a figure that you can report, [audit some rows](real_noise.ipynb) or
# [ask several raters](raters.ipynb).
#
# ## Try it
#
# With few rows, even strong noise is hard to tell from overlap:
#
# ```bash
# leeway run unknown_noise -p data=votes --out few_rows
# ```
