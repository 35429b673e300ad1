# %% [markdown]
# # Privacy: how to spend a budget
#
# Sometimes noise is the point. If people scramble their answers before sending them, nobody can be
# held to what they sent, and yet the noise matrix is known exactly. The paper names this use; this
# chapter, which is ours, puts a price on it.
#
# Given a fixed amount of privacy, should each person answer every question very noisily, or one
# question nearly truthfully? **On Nursery, unless the budget is large, ask one.**

# %% tags=["parameters"]
data: str = "nursery"  # A bundled data set (nursery, car, chess, mushroom, votes) or a CSV path
target: str | None = None  # The class column; None means the last one
budgets: list[float] = [0.5, 1, 2, 4, 8, 16, 32]  # Each person's total epsilon [0.01, 100]
repeats: int = 10  # Samples at each budget [1, 1000]
seed: int = 0  # Seed for the splits and the noise [0, 1000000]

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from leeway import LeewayClassifier, checks, noise, plots
from leeway.companion import sweeps
from leeway.companion.own_data import load_data
from leeway.companion.page import save_results, say, show, table
from leeway.companion.rerun import at_book_settings
from leeway.methods import TRADITIONAL

X, y = load_data(data, target)
standard = at_book_settings("privacy", globals())

# %% [markdown]
# ## Privacy is a property of the matrix
#
# Suppose that someone reports "yes". If that report is three times as likely from a true yes as from
# a true no, then seeing it can shift anyone's odds about that person by a factor of three, and no
# more. The log of the largest such factor is called $\varepsilon$, the *local differential privacy*. With $X$
# for the true answer, $X'$ for the report, and $x_i$, $x_{i'}$ and $x_j$ for any values:
#
# $$ \varepsilon = \max_{j,\,i,\,i'} \; \log \frac{P(X' = x_j \mid X = x_i)}{P(X' = x_j \mid X = x_{i'})} . $$
#
# Smaller is more private. Every noise model reports it as `epsilon`, and
# [the survey chapter](survey.ipynb) compares the usual designs for one yes-or-no question.
#
# `noise.RandomizedResponse(epsilon)` is Model U, with $t$ chosen to spend exactly $\varepsilon$. For
# $K$ values, it leaves a share $\lambda = (e^\varepsilon - 1)/(e^\varepsilon + K - 1)$ of the signal,
# which is about $\varepsilon / K$ when $\varepsilon$ is small.
#
# ## Two ways to spend it
#
# Budgets add up over a person's answers. With $d$ questions and $n$ people, we can
#
# - ask **every column** at $\varepsilon / d$, or
# - ask each person **one sampled column** at the full $\varepsilon$, and leave the rest missing.
#
# Information goes with [the rows times the *square* of the signal](sample_size.ipynb). The first plan
# gets about $n(\varepsilon/dK)^2$ for each column, and the second $(n/d)(\varepsilon/K)^2$, which is
# $d$ times as much. But $\lambda$ cannot pass 1, so with a large budget sampling only throws rows away.
# Naive Bayes can use either, because it never needs two answers from the same person.
#
# For comparison, *traditional* naive Bayes gets the first plan's reports, and is not told of the noise.


# %%
def plans(clean, budget, generator):
    """Yield each plan's name, its reports, and the noise that the learner is told of."""
    thin, full = (noise.RandomizedResponse(budget / d) for d in (clean.shape[1], 1))
    reports = noise.corrupt(clean, thin, generator)
    yield "all columns", reports, thin
    yield TRADITIONAL, reports, None
    asked = generator.integers(clean.shape[1], size=(len(clean), 1)) == range(clean.shape[1])
    yield "one sampled column", noise.corrupt(clean, full, generator).where(asked), full


# %% tags=["hide-input"]
records = []
for repeat in range(repeats):
    train, test, labels, truth = train_test_split(X, y, test_size=1 / 3, random_state=seed + repeat)
    for budget in budgets:
        for plan, reports, told in plans(train, budget, np.random.default_rng([seed, repeat])):
            model = LeewayClassifier(told, test_noise=0).fit(reports, labels)
            chances = model.predict_proba(test)
            own = chances[np.arange(len(test)), pd.Index(model.classes_).get_indexer(truth)]
            loss = -np.log(np.maximum(own, 1e-15)).mean()
            records.append((budget, plan, repeat, model.score(test, truth), loss))
results = pd.DataFrame(records, columns=["epsilon", "method", "repeat", "accuracy", "log_loss"])
save_results(results)

figure, axes = plt.subplots(1, 2, figsize=(7.4, 3.5))
for ax, measure in zip(axes, ["accuracy", "log_loss"]):
    plots.curves(results, measure, ax, x="epsilon", legend=False)
    ax.set(xscale="log", xlabel="total ε (less private to the right)")
    ax.set_xticks(budgets, [f"{budget:g}" for budget in budgets])
    ax.minorticks_off()
plots.shared_legend(axes)
show(
    figure,
    "budget",
    finding="With a small budget, one sampled column wins.",
    caption=sweeps.describe(results, data),
    alt="Accuracy and log loss against the total privacy budget, for three ways to spend it.",
)
accuracy = results.pivot_table("accuracy", "method", "epsilon", sort=False)
table(accuracy.rename(columns="{:g}".format).rename_axis(index="accuracy at ε", columns=None))

# %% tags=["hide-input"]
if standard:
    one, every = accuracy.loc["one sampled column"], accuracy.loc["all columns"]
    checks.finding(
        f"At a total $\\varepsilon$ of 1, one sampled column gives {one[1]:.1%} and every column "
        f"{every[1]:.1%}. At 32, which is hardly privacy, the order is reversed: {one[32]:.1%} and "
        f"{every[32]:.1%}.",
        holds=[results.notna().all(axis=None), one[1] > every[1] + 0.05, one[32] < every[32]],
    )
    say("""This noise never inverts a pattern, so the traditional classifier can
still rank the classes well. But the probabilities stay flat: its log loss is far behind.""")

# %% [markdown]
# ```{warning}
# The budget here protects the features only; the class is recorded as it is. To protect that too,
# give it part of the budget and declare it as `label_noise`.
#
# `noise.corrupt` is for simulation, and is **no privacy mechanism for production**. Its random numbers
# are predictable, it reads each column's values from the data, and it leaves missing cells missing.
# Real noise has to be added on each person's own device, by an audited library.
# ```
#
# ## Try it
#
# With more columns, sampling should stay ahead up to a larger budget. Mushroom has many more:
#
# ```bash
# leeway run privacy -p data=mushroom --out mushroom-privacy
# ```
