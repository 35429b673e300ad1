# %% [markdown]
# # Section 2: The problem
#
# A patient walks in with a high fever and a cough. Is it an allergy, a cold or flu? And how would
# you learn to answer that from old patient records?
#
# This chapter builds the naive Bayes classifier from its one assumption, Eq. 1, and states the
# paper's problem. The assumption does the paper a great favour: **it lets us learn, and later
# repair, one feature at a time.**

# %% tags=["parameters"]
patients: int = 20000  # Size of the simulated archive [1000, 1000000]
seed: int = 0  # Seed for the simulation [0, 1000000]

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import softmax

from leeway import LeewayClassifier, checks
from leeway.companion.page import say, show, table
from leeway.companion.rerun import at_book_settings
from leeway.datasets import load_nursery
from leeway.joint import clinic

rng = np.random.default_rng(seed)
at_book_settings("sec2_problem", globals())

# %% [markdown]
# ## A clinic small enough to hold in your head
#
# We will return to this invented clinic in most chapters. The illness is the *class*, $C$, and the
# two symptoms are the *features*, $X_1$ and $X_2$. Three tables describe it. The first is the
# *prior*, $P(C)$: how common each illness is.

# %%
world = clinic()
prior = world.p("illness")
table(prior, digits=1)

# %% [markdown]
# The other two are the *conditional tables*, $P(X_i \mid C)$. Each row is one illness and sums to
# one.

# %% tags=["hide-input"]
fever, cough = world.p("fever", given="illness"), world.p("cough", given="illness")
table(
    pd.concat({"fever": fever, "cough": cough}, axis=1, names=[None, None]).rename_axis(None),
    digits=1,
)

# %% [markdown]
# ## The naive assumption
#
# To judge our patient we need the chance of both symptoms *together* under each illness, and the
# tables give only one symptom at a time. Naive Bayes fills the gap by assuming that, once the class
# is known, one feature says nothing more about another. Chances then multiply. For $n$
# features, here two, and any class $c$:
#
# $$
# P(X_1, X_2, \dots, X_n \mid C = c) = \prod_{i=1}^{n} P(X_i \mid C = c)
# $$ (paper-1)
#
# Bayes' rule does the rest: multiply by the prior, and scale the results to sum to one. That gives
# the *posterior*, the chance of each illness once we have seen the symptoms.

# %%
score = prior * fever["high"] * cough["yes"]
steps = {"prior": prior, "× high fever": fever["high"], "× cough": cough["yes"], "= score": score}
table(pd.DataFrame(steps).assign(posterior=score / score.sum()))

# %%
say(f"""The best guess is {score.idxmax()}, at {score.max() / score.sum():.0%}. It is the rarest
illness, but the fever speaks for it loudly enough.

Let us see Eq. 1 at work in an archive of {patients:,} patients. Each gets an illness, and then each
symptom by a separate roll of the dice.""")

# %%
archive = pd.DataFrame({"illness": rng.choice(prior.index, patients, p=prior)})
for name, chances in {"fever": fever, "cough": cough}.items():
    rolls = rng.multinomial(1, chances.loc[archive["illness"]]).argmax(axis=1)
    archive[name] = pd.Categorical.from_codes(rolls, chances.columns)
table(archive.head(4))

# %% [markdown]
# Training is only counting: the share of flu patients with a high fever, and so on. In practice one
# adds a little to every count, so that nothing is ruled out just because it was never seen. That is
# *smoothing*, and `alpha=0` turns it off. We let the library count one symptom at a time, and
# compare the products with how often each *pair* occurs.

# %%
model = LeewayClassifier(method="paper", alpha=0)
model.fit(archive[["fever", "cough"]], archive["illness"])
products = np.einsum("cf,ck->cfk", model.conditional("fever"), model.conditional("cough"))
pairs = archive.groupby(["illness", "fever", "cough"], observed=False).size().to_numpy()
pairs = pairs.reshape(products.shape)
sizes = pairs.sum(axis=(1, 2), keepdims=True)

# %%
how = "products of the library's tables match the counted pairs in a simulation, to sampling error"
checks.equation(1, how, products, pairs / sizes, atol=1.2 / np.sqrt(sizes.min()))

# %% [markdown]
# ## One feature at a time
#
# Counting each feature apart feels natural, but is it the best we can do? We can ask a general
# optimizer to choose both tables *at once*, so as to make the whole archive as probable as
# possible. That probability is called the *likelihood* of the tables.


# %%
def tables(free):
    """Turn any 15 numbers into a fever table and a cough table."""
    return softmax(free[:9].reshape(3, 3), axis=1), softmax(free[9:].reshape(3, 2), axis=1)


def surprise(free):
    return -np.sum(pairs * np.log(np.einsum("cf,ck->cfk", *tables(free)))) / patients


together = np.hstack(tables(minimize(surprise, np.zeros(15), tol=1e-7).x))
apart = np.hstack([model.conditional("fever"), model.conditional("cough")])

# %% tags=["hide-input"]
checks.claim(
    "Section 2",
    "Under Eq. 1, each feature's table can be estimated separately.",
    "Maximizing the likelihood of whole rows over all tables at once gives the same tables as "
    "counting each feature apart, to three decimals.",
    holds=np.allclose(together, apart, rtol=0, atol=5e-4),
)

# %% [markdown]
# The reason is that the logarithm turns the product in Eq. {eq}`paper-1` into a sum with one term
# for each feature, and each term can be made largest on its own. From here on the paper can
# therefore speak of a single feature $X$.
#
# ## How naive is it?
#
# Our clinic obeys Eq. {eq}`paper-1` because we built it so. Real data rarely do. Here is the same
# comparison for every pair of features in Nursery, the paper's data set.

# %% tags=["hide-input"]
X, y = load_nursery()
nursery = LeewayClassifier(method="paper", alpha=0).fit(X, y)
large = (y.value_counts(sort=False) >= 100).to_numpy()
assumed, counted = [], []
for i, first in enumerate(X):
    for second in X.columns[:i]:
        both = np.einsum("ca,cb->cab", nursery.conditional(first), nursery.conditional(second))
        tally = y.groupby([y, X[first], X[second]], observed=False).size().to_numpy()
        tally = tally.reshape(both.shape)[large]
        assumed += list(both[large].ravel())
        counted += list((tally / tally.sum(axis=(1, 2), keepdims=True)).ravel())

fig, axes = plt.subplots(1, 2, figsize=(7.2, 3.5), sharex=True, sharey=True)
panels = {"The simulated clinic": (products, pairs / sizes), "Nursery": (assumed, counted)}
for ax, (title, points) in zip(axes, panels.items()):
    ax.axline((0, 0), slope=1, color="#999999", linewidth=1)
    ax.plot(*map(np.ravel, points), "o", markersize=4, alpha=0.55, markeredgewidth=0)
    ax.set(title=title, xlabel="Product of the two shares (Eq. 1)", aspect="equal")
axes[0].set_ylabel("Share counted together")
show(
    fig,
    "independence",
    caption="Where Eq. 1 holds, the dots lie on the line. Each dot is one pair of values of two "
    "features, within one class. Nursery's class `recommend`, which has almost no rows, is left out.",
    alt="Two scatter plots. The clinic's dots lie on the diagonal; Nursery's scatter around it.",
)

# %% tags=["hide-input"]
gap, fit = np.abs(np.subtract(assumed, counted)).max(), nursery.score(X, y)
checks.finding(
    f"Nursery breaks Eq. 1: a pair's share can be {gap:.2f} away from the product. Naive Bayes "
    f"still classifies {fit:.1%} of its rows correctly, since it needs only the right class to "
    "come out on top.",
    holds=gap > 0.03 and fit > 0.85,
)

# %% [markdown]
# ## The problem, stated
#
# There is a clean data set $\mathcal D$ that we never see. What we get is $\mathcal D'$, the same
# rows after noise. **The task is to build from $\mathcal D'$ the naive Bayes classifier that
# $\mathcal D$ would have given.** The paper assumes that
#
# - features and classes are discrete, and a recorded variable has the same possible values as the
#   true one;
# - noise strikes each cell of each row independently;
# - the odds of each mistake are known.
#
# | Symbol | Meaning | In the clinic |
# |---|---|---|
# | $X$, $C$ | a true feature, the true class | `fever`, `illness` |
# | $X'$, $C'$ | the same, as recorded | `fever'`, `illness'` |
# | $n$ | the number of features, $X_1, \dots, X_n$ | 2 |
# | $\mathcal X$, of size $K$ | the feature's values $x_1, \dots, x_K$ | none, mild, high |
# | $\mathcal S$, of size $S$ | the classes $c_1, \dots, c_S$ | allergy, cold, flu |
# | $t$ | the noise level: the chance that a cell is recorded wrongly | |
#
# The paper writes $\lvert\mathcal X\rvert$ and $\lvert\mathcal S\rvert$ for our $K$ and $S$.
# [Notation](../book/notation.md) lists every symbol in the book.
#
# ## Try it
#
# With a smaller archive, sampling error alone moves the clinic's dots off the line:
#
# ```bash
# leeway run sec2 -p patients=1000 --out small-archive
# ```
#
# The noise may be in the features, the class or both. [Figure 1](fig1_structures.ipynb) draws the
# three cases.
