# %% [markdown]
# # Section 1: Why noise matters
#
# Suppose that any cell in your data may be wrong. You cannot tell which ones are, but you know the
# odds. Can you still learn what the clean data would have taught you?
#
# Yang, Xia, Chi and Muntz answer yes, for the naive Bayes classifier, and their reason fits in one
# line: **you need not repair the rows, only the totals.** This chapter shows the idea on a single
# survey question, and then on the paper's own data.

# %% tags=["parameters"]
noise_level: float = 0.5  # Chance that a training cell is recorded wrongly [0, 1]
repeats: int = 10  # Noisy copies of the training data [1, 1000]
seed: int = 0  # Seed for the split and the noise [0, 1000000]

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from leeway import LeewayClassifier, checks, noise
from leeway.companion import sweeps
from leeway.companion.page import save_results, say, show, table
from leeway.companion.rerun import at_book_settings
from leeway.datasets import load_nursery
from leeway.joint import Joint

at_book_settings("sec1_introduction", globals())

# %% [markdown]
# ## A question nobody wants to answer
#
# Ask a hall of students whether they have ever cheated in an exam, and few will own up. So give
# them cover. Each one tosses two coins in private, lies if both show heads, and otherwise tells the
# truth. A "yes" now proves nothing about anyone.
#
# Say that 40% answer yes. How many have cheated? Call that share $\theta$. A yes comes either from
# a cheat who tells the truth or from a non-cheat who lies, so
#
# $$
# \tfrac34\,\theta + \tfrac14\,(1 - \theta) = 0.4 .
# $$
#
# That is one linear equation in one unknown.

# %%
lie, said_yes = 0.25, 0.4
cheated = (said_yes - lie) / (1 - 2 * lie)

# %%
say(f"""The answer is {cheated:.0%}. Taking the survey at its word would have given
{said_yes:.0%}, and asking more students would not have helped: they would only have made the wrong
figure more precise.

Could we have cleaned the answers first instead? Bayes' rule tells us what to believe about each
student. A prime marks a recorded variable, here and throughout the book.""")

# %%
hall = Joint().add("cheated", ["no", "yes"], [1 - cheated, cheated])
hall = hall.record("cheated", [[1 - lie, lie], [lie, 1 - lie]])
belief = hall.p("cheated", given="cheated'")
table(pd.DataFrame(belief.to_numpy(), ["said no", "said yes"], ["truly no", "truly yes"]))

# %% [markdown]
# Each row is one recorded answer, and in both rows the likelier truth is the answer itself. So the
# best possible cleaner, going student by student, would change nothing at all.

# %% tags=["hide-input"]
checks.claim(
    "Section 1.1",
    "When any value may be corrupted, correcting values one by one is not effective.",
    f"In a survey where {lie:.0%} of answers are lies, the best guess for every answer is to leave "
    f"it alone. The share of yes stays at {said_yes:.0%}, against a true {cheated:.0%}. "
    "That is one example, with no other column to help the cleaner.",
    holds=(belief.idxmax(axis=1) == belief.index).all(),
)

# %% [markdown]
# We know next to nothing about any one student, and yet we know the total. That is enough. A
# classifier predicts one column of a data set, the *class* or *label*, from the others, the
# *features*. Naive Bayes does so from nothing but totals: for each feature, a table of the share of
# rows in each class that show each value.
#
# The paper solves a small linear system for each of those tables, and calls the method LEEWAY, for
# *linear-equation-based noise-aware Bayes classifier*. In our library it is `method="paper"`. Here
# it is on the survey:

# %%
survey = LeewayClassifier(feature_noise=lie, method="paper", alpha=0)
survey.fit([["no"], ["yes"]], ["students"] * 2, sample_weight=[1 - said_yes, said_yes])
recovered = survey.conditional(0).loc["students", "yes"]
checks.identity("the library finds the share that we found by hand", recovered, cheated)

# %% [markdown]
# ## The same idea on a whole data set
#
# The paper works with [Nursery](sec4_1_data.ipynb), in which applications to nursery schools are
# ranked by the family's circumstances. We set some rows aside for testing, and spoil the rest, the
# training rows: each cell is replaced by a wrong value with probability `noise_level`, and some
# mistakes are likelier than others (*uneven* noise, the paper's Model R). The labels and the test rows stay clean.

# %%
X, y = load_nursery()
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=1 / 3, random_state=seed)
mistakes = noise.Random(noise_level, seed)
seen = noise.corrupt(X_train, mistakes, random_state=seed)

# %%
clean = LeewayClassifier(method="paper").fit(X_train, y_train)
corrected = LeewayClassifier(mistakes, test_noise=0, method="paper").fit(seen, y_train)

# %% tags=["hide-input"]
shares = {
    "true": clean.conditional("has_nurs"),
    "recorded": corrected.recorded("has_nurs"),
    "recovered": corrected.conditional("has_nurs"),
}
order = ["proper", "less_proper", "improper", "critical", "very_crit"]
fig, axes = plt.subplots(1, 2, figsize=(7.6, 3.1), sharey=True)
for ax, label in zip(axes, ["priority", "spec_prior"]):
    bars = pd.DataFrame({name: frame.loc[label, order] for name, frame in shares.items()})
    bars.plot.bar(ax=ax, color=["#bbbbbb", "#D55E00", "#0072B2"], width=0.8, rot=0, legend=False)
    ax.set_xticks(range(5), [value.replace("_", "\n") for value in order])
    ax.set(title=f"Class {label}", xlabel="", ylabel="Share of the class")
fig.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=3)
show(
    fig,
    "tables",
    caption="One table of the classifier: the state of the child's present nursery (`has_nurs`) "
    f"in two classes, from one noisy copy at noise level {noise_level:g}. The recovered shares "
    "are computed from the recorded ones and the odds of each mistake, without any clean row.",
    alt="Two bar charts, each comparing the true, recorded and recovered shares of five values.",
)

# %% [markdown]
# Does a better table make a better classifier? Let us compare it with what one might try first:
# ignoring the noise, or throwing out bad rows. We try two ways of throwing out. A *filter* drops the
# rows that a first classifier gets wrong. An *oracle*, which no real user has, knows exactly which
# rows were damaged and drops those.


# %%
def accuracy(rows, keep=slice(None), declared=None):
    """Train on the rows kept, and score on the clean test rows."""
    if rows[keep].empty:
        return np.nan
    model = LeewayClassifier(declared, test_noise=0, method="paper")
    return model.fit(rows[keep], y_train[keep]).score(X_test, y_test)


# %%
records, survivors = [], []
for repeat in range(repeats):
    mistakes = noise.Random(noise_level, seed + repeat)
    seen = noise.corrupt(X_train, mistakes, random_state=seed + repeat)
    agrees = LeewayClassifier(method="paper").fit(seen, y_train).predict(seen) == y_train
    intact = (seen == X_train).all(axis=1)
    survivors.append(intact.sum())
    records.append(
        {
            "Ignore the noise": accuracy(seen),
            "Filter the rows": accuracy(seen, keep=agrees),
            "Ask the oracle": accuracy(seen, keep=intact),
            "LEEWAY": accuracy(seen, declared=mistakes),
        }
    )

# %% tags=["hide-input"]
scores = pd.DataFrame(records).rename_axis("repeat")
save_results(scores.melt(var_name="method", value_name="accuracy", ignore_index=False))
mean, ceiling = scores.mean(), clean.score(X_test, y_test)
fig, ax = plt.subplots(figsize=(7.2, 2.6))
for row, (name, colour) in enumerate(zip(scores, ["#D55E00", "#777777", "#777777", "#0072B2"])):
    ax.plot(scores[name], np.full(repeats, row), "o", color=colour, alpha=0.45)
    ax.plot(mean[name], row, "|", color=colour, markersize=20, markeredgewidth=2.5)
ax.axvline(ceiling, color="#333333", linestyle=":", linewidth=1)
ax.text(ceiling, -0.65, "trained on clean rows", ha="center", size=9)
ax.set_yticks(range(4), scores.columns)
ax.set(xlabel="Accuracy on clean test rows", ylim=(3.5, -0.5), xlim=(None, 1))
show(
    fig,
    "remedies",
    caption=f"Four ways to learn from Nursery at noise level {noise_level:g}. Each dot is one of "
    f"{repeats} noisy copies, with its own odds of each mistake; the bar is their mean.",
    alt="A dot plot of test accuracy for ignoring the noise, filtering, the oracle and LEEWAY.",
)
table(scores.agg(["mean", "min", "max"]).T)

# %% tags=["hide-input"]
checks.finding(
    f"With {noise_level:.0%} of the training cells wrong, LEEWAY scores {mean['LEEWAY']:.1%}, "
    f"where clean rows would give {ceiling:.1%}. Ignoring the noise gives "
    f"{mean['Ignore the noise']:.1%}, and filtering {mean['Filter the rows']:.1%}.",
    holds=[
        scores.notna().all(axis=None),
        mean.idxmax() == "LEEWAY",
        ceiling - mean["LEEWAY"] < 0.05,
    ],
)

# %% [markdown]
# The oracle's trouble is that a row is intact only if all of its cells are, and the chance of that
# shrinks with every column.

# %% tags=["hide-input"]
checks.claim(
    "Section 1.1",
    "Dropping corrupted rows wastes their good values, and under heavy noise leaves too little "
    "to learn from.",
    f"At noise level {noise_level:g}, {1 - noise_level:.0%} of Nursery's cells are right, but on "
    f"average only {np.mean(survivors):,.0f} of {len(X_train):,} training rows are intact. "
    f"Learning from just those scores {mean['Ask the oracle']:.1%}, against LEEWAY's "
    f"{mean['LEEWAY']:.1%}.",
    holds={
        "good values are lost": np.mean(survivors) / len(X_train)
        < (seen == X_train).mean(axis=None),
        "too little is left": mean["Ask the oracle"] < mean["LEEWAY"] - sweeps.DRAW,
    },
)

# %% [markdown]
# ## Where the paper stands
#
# The paper sorts earlier work by what it does about noise. The names below are those it cites.
#
# | Approach | What it does | Cited work | Limits that it notes |
# |---|---|---|---|
# | Tolerate | Keeps the model too simple to fit the noise | Quinlan; Clark and Niblett | – |
# | Eliminate | Finds bad rows and drops them | Brodley and Friedl; John | Good cells go with the bad, and few rows may be left |
# | Correct | Finds bad cells, and mends or skips them | Kubica and Moore; Schwarm and Wolfman; Teng | Hard when any cell may be wrong; one method needs an expert and some clean data |
# | Reconstruct | Leaves the rows alone and recovers their distribution | Agrawal and Srikant | Made for continuous features |
#
# LEEWAY belongs to the last family. It brings reconstruction to discrete features, extends it to
# noisy labels, and shows how to classify new rows that are noisy themselves. It borrows two ways of
# describing noise: from Bendou and Munteanu, the chance of each record given the truth; from Yang,
# Wang, Yu and Han, the chance of each truth given the record.
#
# It also asks for something that tolerating and filtering do not: **you must know the odds of each
# mistake.** You do when the noise was added on purpose, for [privacy](privacy.ipynb), or when
# someone has [measured it](real_noise.ipynb). A later chapter asks what a
# [wrong guess](wrong_noise.ipynb) costs.
#
# ## Try it
#
# Make the noise mild, and see how little there is left to win:
#
# ```bash
# leeway run sec1 -p noise_level=0.2 --out mild
# ```
#
# [Section 4.2](sec4_2_tolerance.ipynb) explains why. But first,
# [what exactly is a naive Bayes classifier?](sec2_problem.ipynb)
