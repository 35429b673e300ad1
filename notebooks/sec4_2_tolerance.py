# %% [markdown]
# # Section 4.2: Why mild noise does little harm
#
# Spoil nearly a third of the cells in the training data, ignore the fact, and naive Bayes classifies almost
# as well as before. You will see it in [Figure 3](fig3_uniform_noise.ipynb). How can a classifier
# with wrong tables give right answers?
#
# The paper explains it with Eq. 38: a prediction needs only the *order* of the classes. We find that
# under uniform noise the order does survive, though the tables do not. **Uniform noise turns the evidence down without
# changing which way it points.**

# %% tags=["parameters"]
noise_level: float = 0.3  # Level of the noise in the close-up [0, 0.6]
seed: int = 0  # Seed for the split [0, 1000000]

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from leeway import LeewayClassifier, checks, noise
from leeway.companion.page import save_results, say, show, table
from leeway.companion.rerun import at_book_settings
from leeway.datasets import load_nursery
from leeway.experiments import next_class
from leeway.joint import clinic

standard = at_book_settings("sec4_2_tolerance", globals())

# %% [markdown]
# ## Only the winner counts
#
# Bayes' rule and the naive assumption, Eq. {eq}`paper-1`, give the probability of each class $c$, for a
# row whose $n$ features $X_1, \dots, X_n$ have the values $x_1, \dots, x_n$:
#
# $$
# \begin{aligned}
# P(C = c \mid X_1 = x_1, \dots, X_n = x_n)
# &= \frac{P(X_1 = x_1, \dots, X_n = x_n \mid C = c)\, P(C = c)}{P(X_1 = x_1, \dots, X_n = x_n)} \\[6pt]
# &= \frac{P(C = c) \prod_{j=1}^{n} P(X_j = x_j \mid C = c)}{P(X_1 = x_1, \dots, X_n = x_n)} .
# \end{aligned}
# $$ (paper-38)

# %%
world, symptoms = clinic(), ["fever", "cough"]
posterior = world.p("illness", given=symptoms)
patients = posterior.index.to_frame()
model = LeewayClassifier(method="paper", alpha=0).fit(*world.data(symptoms, "illness"))
how = "the library's posteriors match a full joint distribution, for every possible row"
checks.equation(38, how, model.predict_proba(patients), posterior)

# %% [markdown]
# The denominator is the same for all classes, so the largest numerator wins. Let us train on the
# [clinic's](sec2_problem.ipynb) noisy records as if they were clean, and then diagnose every possible
# patient from true symptoms.

# %%
mistakes = noise.Uniform(noise_level)
noisy = world.record("fever", mistakes.matrix(3)).record("cough", mistakes.matrix(2))
rows, labels, weight = noisy.data(["fever'", "cough'"], "illness")
rows.columns = symptoms  # taken at face value
naive = LeewayClassifier(method="paper", alpha=0).fit(rows, labels, weight)

# %% tags=["hide-input"]
verdicts = {
    name: pd.DataFrame(
        {"guess": m.predict(patients), "confidence": m.predict_proba(patients).max(axis=1)},
        posterior.index,
    )
    for name, m in {"clean tables": model, "noisy tables": naive}.items()
}
table(pd.concat(verdicts, axis=1), digits=2)
kept = model.predict(patients) == naive.predict(patients)
say(f"""At noise level {noise_level:g}, the guess stays the same for {kept.sum()} of the {len(kept)}
kinds of patient, who make up {world.p(symptoms)[kept].sum():.0%} of the clinic.""")

# %% [markdown]
# ## What the noise does to the evidence
#
# By Eq. {eq}`paper-8`, uniform noise turns each true share $\theta$ into $\lambda\,\theta + b$. Here $b$ is
# the chance of one particular mistake, and $\lambda$ the *signal* that is left. Both are the same for
# every class, so while $\lambda$ is positive, a larger share stays
# the larger. **Each symptom still votes for the same class, only less loudly.**

# %% tags=["hide-input"]
before, after = model.conditional("fever")["high"], naive.conditional("fever")["high"]
say(f"""A high fever is {before["flu"] / before["allergy"]:.1f} times as likely under flu as under an
allergy. In the noisy table it is {after["flu"] / after["allergy"]:.1f} times as likely. Flu needs that
evidence, because allergies are {model.class_prior_[0] / model.class_prior_[2]:.0f} times as common to
begin with.""")

# %% [markdown]
# So there are two ways for a guess to change. The prior is not turned down, so it can outvote
# evidence that used to beat it. And features are not all turned down alike, so a close contest
# between them can tip. A clear-cut case is safe from both for longer.
#
# ## On Nursery
#
# We take the tables of the clean training data and pass them through the noise exactly, by
# Eq. {eq}`paper-3`, so that no sampling error clouds the picture. For contrast we add *next-value*
# noise of the same level, which always errs towards the next value in the column's list.

# %%
X, y = load_nursery()
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=1 / 3, random_state=seed)
clean = LeewayClassifier(method="paper", test_noise=0).fit(X_train, y_train)
values = clean.categories_


def next_value(t):
    return {name: next_class(values[name])(t) for name in X}


kinds = {"Uniform": lambda t: dict.fromkeys(X, noise.Uniform(t)), "Next-value": next_value}

# %% [markdown]
# Passing the tables through noise is just what `test_noise` does (Eq. {eq}`paper-16`). Set it, feed
# the model clean rows, and you have the classifier that endless noisy records would have trained.
#
# To see how safe a guess is, we follow its *lead*: the logarithm of how many times likelier the
# winner is than the runner-up. A lead of zero is a tie.


# %%
def log_posterior(mistakes):
    return clean.set_params(test_noise=mistakes).predict_log_proba(X_test)


reference = log_posterior(0)
second, first = np.argsort(reference.round(9), axis=1, kind="stable")[:, -2:].T


def lead(scores):
    """How far the clean winner is ahead of the clean runner-up, in log odds."""
    return scores[range(len(scores)), first] - scores[range(len(scores)), second]


# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, figsize=(7.6, 3.6), sharex=True, sharey=True)
for ax, (kind, family) in zip(axes, kinds.items()):
    x, height = lead(reference), lead(log_posterior(family(noise_level)))
    lost = height < 0
    ax.plot(x[~lost], height[~lost], ".", markersize=2, alpha=0.35, label="order kept")
    ax.plot(x[lost], height[lost], "x", markersize=2.5, alpha=0.6, label="order reversed")
    ax.axline((0, 0), slope=1, color="#999999", linewidth=1, linestyle=":")
    ax.axhline(0, color="#333333", linewidth=0.8)
    ax.set(title=f"{kind}: {lost.mean():.1%} reversed", xlabel="Lead with clean tables")
axes[0].set_ylabel("Lead with noisy tables")
axes[0].legend(loc="upper left", markerscale=3)
show(
    fig,
    "leads",
    caption=f"How far the winning class leads the runner-up, in log odds, for each of Nursery's "
    f"{len(X_test):,} test rows at noise level {noise_level:g}. On the dotted line nothing has "
    "changed. Below it the lead has shrunk, and only below zero has the order changed.",
    alt="Two scatter plots of the lead under noise against the clean lead. Under uniform noise the "
    "points form narrow bands, almost all above zero; under next-value noise they spread and more "
    "fall below zero.",
)

# %% [markdown]
# Uniform noise shrinks the leads, but a smaller lead still wins. Next-value noise also moves evidence
# from one value to another, and so can point it at the wrong class. Now let the level vary.

# %% tags=["hide-input"]
records, right = [], y_test.cat.codes.to_numpy()
tables = {name: clean.conditional(name).to_numpy() for name in X}
for kind, family in kinds.items():
    for level in np.arange(15) / 20:
        scores, models = log_posterior(family(level)), family(level)
        moved = max(np.abs(models[n].channel(values[n])(p) - p).max() for n, p in tables.items())
        guess, confidence = scores.argmax(axis=1), np.exp(scores.max(axis=1)).mean()
        records.append(
            (kind, level, np.mean(guess == first), np.mean(guess == right), confidence, moved)
        )

# %% tags=["hide-input"]
measures = ["same guess", "accuracy", "confidence", "largest change in a table"]
results = pd.DataFrame(records, columns=["noise", "noise_level", *measures])
save_results(results)
results = results.set_index(["noise", "noise_level"])
fig, axes = plt.subplots(1, 2, figsize=(7.6, 3.3), sharey=True)
for ax, kind in zip(axes, kinds):
    curves = results.loc[kind, measures[:3]]
    curves.plot(
        ax=ax, color=["#333333", "#D55E00", "#CC79A7"], style=[":", "-", "--"], legend=False
    )
    ax.set(title=f"{kind} noise", xlabel="Noise level", ylim=(0, 1.03), ylabel="Share")
    ax.grid(axis="y")
names = ["Same guess as with clean tables", "Accuracy", "Mean confidence in the guess"]
fig.legend(ax.lines, names, loc="outside upper center", ncols=3)
show(
    fig,
    "tolerance",
    finding="Under uniform noise, confidence falls from the start, and accuracy only much later.",
    caption="Traditional naive Bayes on Nursery's clean test rows, after endless noisy training rows.",
    alt="Two panels of three curves. Under uniform noise accuracy stays level up to one half while "
    "confidence falls steadily. Under next-value noise accuracy falls sooner.",
)
shown = results[results.index.get_level_values(1).isin([0, 0.3, 0.5])]
table(shown.rename(index="{:g}".format, level=1).rename_axis(["noise", "level"]))

# %% [markdown]
# The paper gives its explanation for both of its noise models, so we judge it under
# [Model R](sec4_1_data.ipynb) too, which we average over ten draws.


# %% tags=["hide-input"]
def under_model_r(level, draw):
    """The share of guesses that stay the same, and the largest change in a table."""
    mistakes = noise.Random(level, seed + draw)
    moved = [p @ mistakes.matrix(clean.categories_[n], n).T - p for n, p in tables.items()]
    return np.mean(log_posterior(mistakes).argmax(axis=1) == first), np.abs(np.hstack(moved)).max()


mild = results.loc["Uniform"].loc[:0.5]
half, skewed = mild.loc[0.5], results.loc["Next-value", 0.5]
same_u, moved_u = mild[["same guess", "largest change in a table"]].to_numpy().T
same_r, moved_r = np.mean([[under_model_r(t, k) for t in mild.index] for k in range(10)], axis=0).T
for name, same, moved, expect, fails in [
    ("U", same_u, moved_u, "partly", ["tables stay close"]),
    ("R", same_r, moved_r, "not reproduced", []),
]:
    checks.claim(
        "Section 4.2, Eq. 38",
        f"Under Model {name}, for $t \\le 0.5$ the noisy tables are close to the clean ones, so the "
        "order of the classes changes little.",
        f"A share moves by as much as {moved.max():.2f}, and at the worst level {same.min():.0%} of "
        'Nursery\'s guesses stay the same. We read "close" as within 0.1, and "little" as under one '
        "guess in ten.",
        holds={"tables stay close": moved < 0.1, "order changes little": same > 0.9},
        expect=expect,
        fails=fails,
    )
if standard:
    say(f"""What protects the order under Model U is not close tables, but that all classes shrink alike.
Our next-value noise, at $t = 0.5$, keeps {skewed["same guess"]:.0%} of the guesses.""")
checks.finding(
    f"The guesses survive, but the probabilities do not. At $t = 0.5$ traditional naive Bayes is "
    f"right {half['accuracy']:.0%} of the time, and claims to be {half['confidence']:.0%} sure.",
    holds=half["accuracy"] - half["confidence"] > 0.2,
)

# %% [markdown]
# So when is correcting worth the trouble? If the noise is mild and even, and you want only the
# winning class, it may gain you nothing. It pays when you need the probabilities or the tables
# themselves, when the noise is uneven, and when it is heavy.
#
# ## Try it
#
# Take the close-up to where the leads have nearly vanished:
#
# ```bash
# leeway run sec4_2 -p noise_level=0.6 --out heavy
# ```
#
# [Figure 3](fig3_uniform_noise.ipynb) runs the paper's experiment, with sampling error and with
# LEEWAY beside it.
