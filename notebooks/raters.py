# %% [markdown]
# # Many raters, and no truth
#
# Labels often come from several people who disagree, and nobody knows how good each one is. The usual
# remedy is a vote. But a rater is just a noisy feature of a hidden class, so the paper's model applies.
#
# This chapter is ours. **Raters' agreements reveal each one's noise matrix, and weighing them by it
# beats a vote. It fails if they copy each other.**
#
# ## On your own file
#
# Put in your file, which has a row for each item and a column for each rater. Answers may be any words or
# numbers, and a blank is no answer.
#
# ```python
# import pandas as pd
#
# from leeway import consensus
#
# wide = pd.read_csv("ratings.csv", index_col="item")
# long = wide.melt(var_name="rater", value_name="answer", ignore_index=False)
# found = consensus(long.index, long["rater"], long["answer"])
# print(found.labels)
# print(found.proba)
# ```

# %% tags=["parameters"]
data: str = "car"  # A bundled data set (nursery, car, chess, mushroom, votes) or a CSV path
target: str | None = None  # The class column; None means the last one
n_raters: int = 30  # People in the crowd [8, 500]
answers_each: int = 4  # Answers for each item [3, 8]
repeats: int = 5  # Crowds in the experiment [1, 100]
seed: int = 0  # Seed for the split and the crowds [0, 1000000]

# %% tags=["hide-cell"]
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from leeway import LeewayNetwork, checks, consensus, noise, plots
from leeway.companion.own_data import load_data
from leeway.companion.page import save_results, say, show, table, text
from leeway.companion.rerun import at_book_settings

standard = at_book_settings("raters", globals())
rng = np.random.default_rng(seed)
X, y = load_data(data, target)
y = y.cat.remove_unused_categories()
order = rng.permutation(len(y))[:3000]
rated, later, test = np.array_split(order, 3)
truth, classes = y.iloc[rated], list(y.cat.categories)

# %% [markdown]
# ## The idea
#
# Let rater $r$ give the answer $a_r$ on an item of class $c$. If raters err independently, then as in Eq. {eq}`paper-16`
#
# $$ P(c \mid \text{answers}) \propto P(c) \prod_r P(a_r \mid c) . $$
#
# Given the raters' matrices, that gives the classes. Given the classes, counting gives the matrices.
# `consensus` starts from a vote and takes the two steps in turn, which is EM. The model is Dawid and
# Skene's. We add a prior, so that a rater with few answers is taken to be like the rest.
#
# Here Ann, Bo and Cy are always right, and three others say "cat" whatever they see. `melt` turns a
# table with a column for each rater into one with a row for each answer.

# %%
pets = ["cat", "dog"] * 10
said = pd.DataFrame({"Ann": pets, "Bo": pets, "Cy": pets, "Di": "cat", "Ed": "cat", "Flo": "cat"})
long = said.melt(var_name="rater", value_name="answer", ignore_index=False)
small = consensus(long.index, long["rater"], long["answer"])
table(said[:2].join(small.proba.add_prefix("chance of ")), digits=2)
checks.identity("all twenty items are right.", (small.labels == pets).sum(), 20)

# %% [markdown]
# On every dog the vote is tied. But the last three say "cat" just as often when the others say "dog",
# so their answers count for nothing. An abstention is a missing answer. A rule that either says "cat"
# or abstains does count, since its evidence lies in which items it answers.
#
# ## A crowd

# %% tags=["hide-input"]
if data == "car" and target is None:
    say(f"""The items are the {len(y):,} cars of the Car data. Each is unacceptable (`unacc`),
acceptable (`acc`), `good` or very good (`vgood`), and the last two classes are rare.""")
else:
    say(f"The items are {len(order):,} rows of {text(Path(data).name)}, in {len(classes)} classes.")

# %% [markdown]
# We make a crowd for a third of the rows. Each rater knows the class some share of the time, and
# otherwise guesses, with favourite guesses of their own. Each item goes to a few raters at random.


# %%
def new_crowd():
    skills = rng.beta(2, 2, (n_raters, 1, 1))
    guesses = rng.dirichlet(np.ones(len(classes)), n_raters)[:, :, None]
    matrices = skills * np.eye(len(classes)) + (1 - skills) * guesses
    return [pd.DataFrame(m, classes, classes) for m in matrices]


def ask(crowd, each):
    chosen = rng.random((len(truth), n_raters)).argsort(axis=1) < each
    given = [noise.corrupt(truth, noise.Matrix(m), rng)[asked] for m, asked in zip(crowd, chosen.T)]
    return pd.concat(dict(enumerate(given)), names=["rater", "item"]).reset_index(name="answer")


# %%
crowd = new_crowd()
answers = ask(crowd, answers_each)
found = consensus(answers["item"], answers["rater"], answers["answer"])

# %% tags=["hide-input"]
matrices = [found.noise[r].reindex(classes, columns=classes, fill_value=0) for r in found.noise]
shares = truth.value_counts(normalize=True)[classes]
real = np.array([np.diag(crowd[r]) @ shares for r in found.noise])
guessed = np.array([np.diag(m) @ found.class_prior.reindex(classes).fillna(0) for m in matrices])
figure, axes = plt.subplots(1, 3, figsize=(8.6, 3.1))
axes[0].axline((0.5, 0.5), slope=1, color="#999999", linewidth=0.8)
axes[0].plot(real, guessed, "o")
axes[0].set(xlabel="true share right", ylabel="estimated", title="Every rater")
middle = guessed.argsort()[len(guessed) // 2]
rater = list(found.noise)[middle]
plots.matrix(crowd[rater], ax=axes[1], title="A middling one: true")
plots.matrix(matrices[middle], ax=axes[2], title="Estimated")
show(
    figure,
    "raters",
    caption=f"**Each rater's noise, estimated without one true label.** {n_raters} raters gave "
    f"{len(answers):,} answers on {len(truth):,} items. The line marks a perfect estimate.",
    alt="Estimated against true accuracy for each rater, and one rater's true and estimated matrix.",
)
say(f"""The estimated share of right answers is off by {np.abs(real - guessed).mean():.3f} on average.
A whole matrix takes more answers than that one number, most of all in the column of a rare class.""")

# %% [markdown]
# ## Against a vote
#
# We compare three ways to label the items. The last is told every rater's true matrix, which no real
# method is.


# %%
def vote(answers):
    return pd.crosstab(answers["item"], answers["answer"]).idxmax(axis=1)


def told(answers, crowd):
    rows = np.array(crowd)[answers["rater"], answers["answer"].cat.codes]
    evidence = pd.DataFrame(rows, answers["item"], classes).groupby("item").prod()
    return (evidence * shares).idxmax(axis=1)


def wrong(labels):
    return np.mean(labels[truth.index].to_numpy() != truth.to_numpy())


# %% tags=["hide-input"]
rows, crowds = [], [new_crowd() for _ in range(repeats)]
for repeat, people in enumerate(crowds):
    for each in (3, 5, 7):
        given = ask(people, each)
        ours = consensus(given["item"], given["rater"], given["answer"]).labels
        ways = {"a vote": vote(given), "consensus": ours, "true matrices": told(given, people)}
        rows += [(repeat, each, name, wrong(labels)) for name, labels in ways.items()]
results = pd.DataFrame(rows, columns=["repeat", "answers_per_item", "method", "wrong_labels"])
save_results(results)
ax = plt.subplots(figsize=(5.6, 3.2))[1]
plots.curves(results, "wrong_labels", ax, x="answers_per_item").set(xticks=[3, 5, 7], ylim=0)
show(
    ax,
    "errors",
    caption=f"**The share of items labelled wrongly.** Lines are means over {repeats} crowds, and "
    "bands run from the best crowd to the worst.",
    alt="Three curves of wrong labels against the number of answers for each item.",
)
means = results.pivot_table("wrong_labels", "answers_per_item", "method", sort=False)
table(means.rename_axis(index="answers per item", columns=None))
if standard:
    closed = (means["a vote"] - means["consensus"]) / (means["a vote"] - means["true matrices"])
    checks.finding(
        f"`consensus` makes {1 - means['consensus'].sum() / means['a vote'].sum():.0%} fewer errors "
        f"than a vote. It closes at least {closed.min():.0%} of the gap to knowing every matrix.",
        holds=[results.notna().all(axis=None), *(closed > 0.5)],
    )

# %% [markdown]
# ## Feeding a classifier
#
# `found.labels` is an ordinary `y`. And once a rater's matrix is known, that rater can label new rows
# alone: pass the matrix as `label_noise`. We try both with each crowd. Its middling rater labels another
# third of the rows, and we score on the last third.


# %%
def classifiers(crowd):
    answers = ask(crowd, answers_each)
    found = consensus(answers["item"], answers["rater"], answers["answer"])
    rater = sorted(found.noise, key=lambda r: np.trace(crowd[r]))[len(found.noise) // 2]
    alone = noise.corrupt(y.iloc[later], noise.Matrix(crowd[rater]), rng).astype(object)
    alone = alone.where(
        alone.isin(found.proba.columns)
    )  # a matrix covers the classes that were seen
    theirs = noise.Matrix(found.noise[rater])
    return {
        "the crowd's vote": LeewayNetwork().fit(X.iloc[rated], vote(answers)[truth.index]),
        "the consensus": LeewayNetwork().fit(X.iloc[rated], found.labels[truth.index]),
        "one rater, as given": LeewayNetwork().fit(X.iloc[later], alone),
        "one rater, corrected": LeewayNetwork(label_noise=theirs).fit(X.iloc[later], alone),
    }


# %% tags=["hide-input"]
new, right = X.iloc[test], y.iloc[test].to_numpy()
scores = pd.DataFrame(
    [
        (
            name,
            m.score(new, right),
            m.predict_proba(new)[right[:, None] == m.classes_].sum() / len(new),
        )
        for people in crowds
        for name, m in classifiers(people).items()
    ],
    columns=["labels from", "test accuracy", "chance given to the true class"],
).groupby("labels from", sort=False)
table(scores.mean())
accuracy, chance = (100 * np.array([own for _, own in scores[name]]) for name in scores.mean())
gain, mended = accuracy[1] - accuracy[0], accuracy[3] - accuracy[2]
checks.finding(
    f"Over {repeats} crowds, the consensus changes accuracy by {gain.min():+.1f} to {gain.max():+.1f} "
    f"points beside the vote, and the rater's matrix by {mended.min():+.1f} to {mended.max():+.1f}. A "
    "classifier averages many wrong labels away, so luck decides much of that. What the matrix mends "
    f"every time is the probabilities: the true class gets {chance[3].mean():.0f}% in place of "
    f"{chance[2].mean():.0f}%.",
    holds=chance[3] > chance[2],
)

# %% [markdown]
# ## Where it fails
#
# The method takes agreement for skill. So let three more raters all copy one source, which is wrong
# four times in ten. Then we try to rescue the result with the true class of a tenth of the items.

# %%
source = noise.corrupt(truth, 0.4, rng).rename_axis("item").reset_index(name="answer")
herd = pd.concat([answers, *(source.assign(rater=-k) for k in (1, 2, 3))])
once = pd.concat([answers, source.assign(rater=-1)])
fits = {
    "three copies": consensus(herd["item"], herd["rater"], herd["answer"]),
    "and known items": consensus(herd["item"], herd["rater"], herd["answer"], known=truth[::10]),
    "one copy kept": consensus(once["item"], once["rater"], once["answer"]),
}

# %% tags=["hide-input"]
errors = pd.Series({name: wrong(fit.labels) for name, fit in fits.items()})
claimed = pd.Series({name: 1 - fit.proba.max(axis=1).mean() for name, fit in fits.items()})
table(pd.DataFrame({"wrong labels": errors, "as the method expects": claimed}))
checks.finding(
    f"The copiers win: {errors.iloc[0]:.0%} of the labels are wrong, while the method expects "
    f"{claimed.iloc[0]:.0%}. Known items raise that to {claimed.iloc[1]:.0%}, but only dropping the "
    "copies mends the labels.",
    holds=[
        errors.iloc[0] > 0.3,
        claimed.iloc[0] < errors.iloc[0] / 2,
        claimed.iloc[1] > claimed.iloc[0] + 0.1,
        errors.iloc[1] > 0.2,
        errors.iloc[2] < 0.15,
    ],
)

# %% [markdown]
# So look for raters who agree with each other almost always. Real crowds share their mistakes more
# mildly, since some items mislead everyone. `consensus` measures that as `found.correlation`, and makes
# `found.proba` less sure by as much. With three answers for each item it can seldom be seen, so pass
# some known items.
#
# ## Try it
#
# With a large crowd, each rater gives only a handful of answers, and the prior does most of the work:
#
# ```bash
# leeway run raters -p n_raters=300 --out large_crowd
# ```
