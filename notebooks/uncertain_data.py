# %% [markdown]
# # Uncertain data
#
# A scanner says "probably a 7, perhaps a 1". A private report lights up several values at once. The
# paper's second open problem is to learn from cells like these, which spread over the values instead
# of naming one.
#
# Our answer needs no new solver: **an uncertain cell is one row of a noise matrix.** The same idea lets
# one model learn from batches recorded at different noise levels.

# %% tags=["parameters"]
data: str = "nursery"  # For the batches: a bundled data set (nursery, car, chess, mushroom, votes) or a CSV path
target: str | None = None  # The class column; None means the last one
noise_levels: list[float] = [
    0.1,
    0.4,
    0.6,
]  # Each batch's t; each batch is four times the one before [0, 1]
epsilon: float = 1.0  # Privacy budget of one unary-encoded report [0.1, 10]
repeats: int = 10  # Samples for each experiment [1, 1000]
seed: int = 0  # Seed for the simulations [0, 1000000]

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from scipy import stats
from sklearn.model_selection import train_test_split

from leeway import LeewayClassifier, checks, noise, plots
from leeway.companion import sweeps
from leeway.companion.own_data import load_data
from leeway.companion.page import save_results, show, table
from leeway.companion.rerun import at_book_settings
from leeway.uncertain import UnaryEncoding, UncertainClassifier, likelihoods

generator = np.random.default_rng(seed)
at_book_settings("uncertain_data", globals())

# %% [markdown]
# ## From a value to a likelihood
#
# Call whatever was observed $o$. If it depends on the class $c$ only through the true value $x$, then, just as
# in Eq. {eq}`paper-3`,
#
# $$ P(o \mid c) = \sum_x P(o \mid x)\, P(x \mid c) . $$
#
# All that matters about $o$ is its *likelihoods* $P(o \mid x)$, one for each value. For an ordinary
# noisy record, they are a row of the noise matrix. But nothing here needs the rows to repeat, or the
# matrix to be square. To learn, we maximize the product of these sums over the training rows, with the
# [default prior](better_estimator.ipynb). To predict, we use them as Eq. {eq}`paper-16` does.
#
# Uncertain data are a table with two levels of columns:

# %%
colours = pd.DataFrame({"colour": ["red", "blue"]}, ["recorded red", "recorded blue"])
table(likelihoods(colours, noise=0.3, categories=[["red", "blue", "green"]]), digits=2)

# %% [markdown]
# A cell that is certain is all zeros but for a one. A table of those must give the ordinary classifier.

# %%
X, y = load_data(data, target)
certain = UncertainClassifier("tags").fit(likelihoods(X), y).predict_proba(likelihoods(X))
ordinary = LeewayClassifier().fit(X, y).predict_proba(X)
checks.identity("one-hot tags give the ordinary fit's probabilities.", certain, ordinary, atol=1e-5)

# %% [markdown]
# ## Tags are not likelihoods
#
# The uncertain databases that the paper cites hold something else: *tags*, $P(x \mid o)$, as most
# classifiers and sensors report. By Bayes' rule a tag is a likelihood times the tagger's prior $P(x)$.
# To use it we must divide that prior out, or it gets counted again with every row. If the tags are
# calibrated, their mean *is* the prior, and that is what `cells="tags"` divides by.
#
# Does it matter? Let a sensor read one of three levels with normal error, and tag its reading.

# %%
prior, truth = np.array([0.7, 0.3]), np.array([[0.8, 0.15, 0.05], [0.3, 0.4, 0.3]])
values = pd.MultiIndex.from_product([["level"], ["low", "middle", "high"]])
classes = generator.choice(2, 20_000, p=prior)
level = generator.multinomial(1, truth[classes]).argmax(axis=1)
reading = generator.normal(level, 0.8)

evidence = pd.DataFrame(stats.norm.pdf(reading[:, None], [0, 1, 2], 0.8), columns=values)
tags = (evidence * (prior @ truth)).pipe(lambda joint: joint.div(joint.sum(axis=1), axis=0))

# %% tags=["hide-input"]
best = tags.eq(tags.max(axis=1), axis=0)
ways = {
    "likelihoods": ("likelihoods", evidence),
    "tags": ("tags", tags),
    "tags, mistaken for likelihoods": ("likelihoods", tags),
    "the most probable value only": ("tags", best),
}
found = {"the truth": truth[1]}
for way, (meaning, cells) in ways.items():
    found[way] = UncertainClassifier(meaning).fit(cells, classes).conditional("level").loc[1]
found["the mean tag"] = tags[classes == 1].mean()
found = pd.DataFrame(map(list, found.values()), list(found), values.get_level_values(1))
found["error"] = (found - truth[1]).abs().sum(axis=1, skipna=False) / 2
table(found.rename_axis("second class, from"))
checks.finding(
    f"Tags and likelihoods, each read for what it is, recover the table to within "
    f"{found['error'][1:3].max():.3f}. Every shortcut is off by {found['error'][3:].min():.2f} or more.",
    holds=[*(found["error"][1:3] < 0.03), *(found["error"][3:] > 0.1)],
)

# %% [markdown]
# That is why `UncertainClassifier` has no default for what its cells mean.
#
# ## Private reports with many values
#
# [Randomized response](privacy.ipynb) fades fast as a column gains values, since the lie has more places
# to go. *Unary encoding* sends one bit for each value instead. The true value's bit is set with
# probability $p$, and every other with probability $q$. So a set bit makes its value
# $p(1-q)\big/q(1-p) = e^\varepsilon$ times as likely as an unset one, where $\varepsilon$ is the privacy budget. A
# report is simply a cell of
# likelihoods. Basic RAPPOR and optimized unary encoding (OUE) are two choices of $p$ and $q$.


# %%
def estimates(answers):
    """Yield each protocol's estimate of one column's table, from private reports alone."""
    everyone, direct = np.zeros(len(answers), int), noise.RandomizedResponse(epsilon)
    model = LeewayClassifier(direct).fit(noise.corrupt(answers, direct, generator), everyone)
    yield "randomized response", model.conditional("x")
    for name, make in [("RAPPOR", UnaryEncoding.rappor), ("OUE", UnaryEncoding.optimized)]:
        cells = make(epsilon).likelihoods(make(epsilon).simulate(answers, generator))
        yield name, UncertainClassifier("likelihoods").fit(cells, everyone).conditional("x")


# %% tags=["hide-input"]
records = []
for size in (2, 8, 32):
    shares = 1 / np.arange(1, size + 1) / np.sum(1 / np.arange(1, size + 1))
    for _ in range(repeats):
        answers = pd.Categorical(generator.choice(size, 4000, p=shares), range(size))
        for name, found in estimates(pd.DataFrame({"x": answers})):
            records.append((name, f"{size} values", np.abs(found.to_numpy() - shares).sum() / 2))
errors = pd.DataFrame(records).pivot_table(2, 0, 1, sort=False)
table(errors.rename_axis(index="error of the table", columns=None))
checks.finding(
    f"With 4,000 people and $\\varepsilon = {epsilon:g}$, randomized response is the best of the three for two "
    f"values. For 32 its error is {errors['32 values'].iloc[0]:.2f}, against {errors['32 values']['OUE']:.2f} for OUE.",
    holds=[
        np.isfinite([error for *_, error in records]).all(),
        errors["2 values"].idxmin() == "randomized response",
        errors["32 values"].idxmax() == "randomized response",
    ],
)

# %% [markdown]
# ## Batches at different noise levels
#
# Suppose that you have a little careful data and a lot of sloppy data. You could keep only the best
# batch, and waste the others. You could pool them and declare the average $t$, which is unbiased, but
# drowns the careful rows. Or each row could keep its own likelihoods, and count for what it is worth.


# %%
def models(batches, labels):
    """Yield a model from each batch alone, from the pool, and from all rows at their own levels."""
    for number, (t, batch) in enumerate(batches, 1):
        yield (
            f"batch {number} alone, t = {t:g}",
            LeewayClassifier(t, test_noise=0).fit(batch, labels[batch.index]),
        )
    pool = pd.concat(batch for _, batch in batches)
    average = sum(t * len(batch) for t, batch in batches) / len(pool)
    yield "pooled at the average t", LeewayClassifier(average, test_noise=0).fit(pool, labels)
    cells = pd.concat(likelihoods(batch, t) for t, batch in batches)
    yield "each at its own t", UncertainClassifier("likelihoods").fit(cells, labels)


# %% tags=["hide-input"]
records, ends = [], np.cumsum(4.0 ** np.arange(len(noise_levels)))
if ends[-1] > len(y) // 2:
    raise ValueError(
        f"{len(y):,} rows are too few for {len(ends)} batches. Give fewer noise_levels."
    )
for repeat in range(repeats):
    train, test, labels, answers = train_test_split(
        X, y, test_size=1 / 3, random_state=seed + repeat
    )
    cuts = [0, *np.ceil(ends / ends[-1] * len(train)).astype(int)]
    batches = [
        (t, noise.corrupt(train.iloc[start:stop], t, generator))
        for t, start, stop in zip(noise_levels, cuts, cuts[1:])
    ]
    for name, model in models(batches, labels):
        rows = likelihoods(test) if isinstance(model, UncertainClassifier) else test
        records.append((name, repeat, model.score(rows, answers)))
results = pd.DataFrame(records, columns=["method", "repeat", "accuracy"])
save_results(results)

ax = plt.subplots(figsize=(6.6, 2.8))[1]
sns.stripplot(results, x="accuracy", y="method", jitter=False, alpha=0.4, color="#555555", ax=ax)
accuracy = results.groupby("method", sort=False)["accuracy"].mean()
ax.plot(accuracy, accuracy.index, **plots.style("bayes") | {"linestyle": "", "markersize": 8})
ax.set(ylabel="")
ax.grid(axis="x")
sizes = ", ".join(f"{len(batch):,} rows at $t = {t:g}$" for t, batch in batches)
show(
    ax,
    "batches",
    finding="Keeping each batch's level is best.",
    caption=sweeps.describe(results, data, bands=False)
    + f" Grey dots are single samples. The batches hold {sizes}.",
    alt="Accuracy of models from each batch alone, from the pooled batches, and from all batches at "
    "their own noise levels.",
)
table(accuracy.rename_axis("learned from"))

# %% tags=["hide-input"]
own, pooled, single = accuracy.iloc[-1], accuracy.iloc[-2], accuracy.iloc[:-2].max()
checks.finding(
    f"One model from all the batches scores {own:.1%}. The best single batch gives {single:.1%}, and "
    f"pooling at the average $t$ gives {pooled:.1%}.",
    holds=[results.notna().all(axis=None), own > single, own > pooled],
)

# %% [markdown]
# ## Try it
#
# Pooling is at its worst when the levels lie on both sides of the singular one, so that the batches
# cancel:
#
# ```bash
# leeway run uncertain_data -p "noise_levels=[0.3, 0.75]" --out opposed
# ```
