# %% [markdown]
# # Error bars
#
# A recovered table looks as exact as a counted one, and it never is. How far can it be trusted?
#
# The paper gives no answer, so this chapter is ours. It derives the intervals behind
# `model.interval`, and checks by simulation that **they hold the truth as often as they promise**.

# %% tags=["parameters"]
rows: int = 3000  # Rows in each simulated data set [100, 10000000]
noise_level: float = 0.25  # The level t of the simulated noise [0, 0.6]
level: float = 0.95  # Confidence level [0.5, 0.999]
trials: int = 200  # Simulated data sets for each kind of noise [5, 100000]
seed: int = 0  # Seed for the simulations [0, 1000000]

# %% tags=["hide-cell"]
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from leeway import LeewayClassifier, checks, noise, plots, uncertainty
from leeway.companion.page import save_results, say, show, table
from leeway.companion.rerun import at_book_settings
from leeway.datasets import load_nursery
from leeway.errors import NoiseMismatchWarning
from leeway.methods import BAYES, TRADITIONAL

generator = np.random.default_rng(seed)
at_book_settings("error_bars", globals())

# %% [markdown]
# ## One share, by hand
#
# A fifth of all answers are flipped, and 680 of 1,000 are recorded as yes. By Eq. {eq}`paper-9` the
# true share is $(0.68 - 0.2)/0.6 = 0.8$. The recorded share has the usual standard error, and the
# division by $0.6$ stretches that too. An interval reaches $z$ standard errors to each side, where $z$
# is the normal quantile for its level: about 2 for 95%.

# %%
answers = pd.DataFrame({"answer": ["yes", "no"]})
model = LeewayClassifier(feature_noise=0.2, weights="counts")
model.fit(answers, ["all", "all"], [680, 320])
limits = [side.loc["all", "yes"] for side in model.interval("answer", level)]

radius = uncertainty.z_score(level) * np.sqrt(0.68 * 0.32 / 1000) / 0.6
checks.identity(
    f"the library's interval, {limits[0]:.3f} to {limits[1]:.3f}, is 0.8 ± {radius:.3f}.",
    limits,
    [0.8 - radius, 0.8 + radius],
    atol=0.005,
)

# %% [markdown]
# ## Sampling weights
#
# Those weights, 680 and 320, were counts of rows, and we said so. Fractions are *sampling weights*,
# as in a survey where one respondent stands for more people than another. Their scale changes nothing,
# but their spread costs precision: weights $w$ are worth $(\sum w)^2 / \sum w^2$ rows. For strata and
# clusters, use [`survey.prevalence`](survey.ipynb). Here are the same answers, with every other one weighing five times as much.

# %%
people, w = answers.loc[[0] * 680 + [1] * 320], np.tile([0.5, 2.5], 500)
model = LeewayClassifier(feature_noise=0.2).fit(people, ["all"] * 1000, w)
lower, upper = (side.loc["all", "yes"] for side in model.interval("answer", level))

worth = w.sum() ** 2 / (w**2).sum()
what = f"the 1,000 rows are worth {worth:.0f}, and the interval widens to match."
checks.identity(what, (upper - lower) / np.ptp(limits), np.sqrt(1000 / worth), atol=0.02)

# %% [markdown]
# ## Any matrix, and noisy labels
#
# Arrange the recorded counts as a table $N$, classes by values. With $L$ the labels' noise matrix and
# $M$ the feature's, undoing both gives an unbiased estimate $\hat N$ of the clean counts. Below,
# $M^{-\mathsf T}$ is the inverse of $M$ with its rows and columns exchanged, $c$ is a class, and $x$ and $v$ are
# values:
#
# $$ \hat N = L^{-1} N M^{-\mathsf T}, \qquad \hat P(x \mid c) = \hat N_{cx} \Big/ \sum_v \hat N_{cv} . $$
#
# Top and bottom are weighted sums of counts, so their variances are known. The interval holds every
# $p$ for which $\hat N_{cx} - p \sum_v \hat N_{cv}$ is within $z$ standard errors of zero. This is
# known as Fieller's construction, and it has a virtue here: if the noise leaves it unclear whether a
# class exists at all, every $p$ passes, and the interval is $[0, 1]$.
#
# Three details keep it honest. A few imaginary rows, $z^2$ in each class, stop a count of zero from
# looking certain. An estimate outside $[0, 1]$ moves to the edge and keeps its width. And the interval
# always includes the model's own estimate, although the prior has no other part in it.
#
# Here are the intervals for one class of Nursery, as the noise grows.

# %% tags=["hide-input"]
X, y = load_nursery()
truth = LeewayClassifier(method="mle", alpha=0).fit(X, y).conditional("has_nurs").loc["spec_prior"]
figure, axes = plt.subplots(1, 4, figsize=(7.6, 2.9), sharex=True, sharey=True)
for ax, t in zip(axes, [0.3, 0.6, 0.75, 0.8]):
    model = LeewayClassifier(t).fit(noise.corrupt(X[["has_nurs"]], t, seed), y)
    tables = model.recorded("has_nurs"), model.conditional("has_nurs")
    seen, found, low, high = (
        f.loc[truth.name] for f in (*tables, *model.interval("has_nurs", level))
    )
    dots = {method: plots.style(method) | {"linestyle": ""} for method in (TRADITIONAL, BAYES)}
    ax.hlines(truth.index, low, high, color=dots[BAYES]["color"], alpha=0.35, linewidth=7)
    ax.plot(seen, truth.index, label="recorded", **dots[TRADITIONAL])
    ax.plot(found, truth.index, label="recovered", **dots[BAYES])
    ax.plot(truth, truth.index, "k|", markersize=14, label="true")
    ax.set(title=f"$t = {t}$", xlim=(-0.03, 1.03), xlabel="probability")
plots.shared_legend(axes)
show(
    figure,
    "intervals",
    finding="The intervals open up as the signal fades.",
    caption=f"Nursery's `has_nurs` in the class "
    f"`spec_prior`, under Model U, with {100 * level:g}% intervals as bars. The matrix is singular at 0.8.",
    alt="Four panels of five horizontal intervals, short at low noise and spanning 0 to 1 at the "
    "singular level, with marks for the true, recorded and recovered probabilities.",
)

# %% [markdown]
# ## Do they keep their promise?
#
# We draw many data sets from a known model with unequal classes, spoil them with uneven noise, and
# count how often each interval holds the truth.
#
# The last two rows ask a harder question. There the matrix is not known, but estimated from an audit
# of 50 cases for each true value. `noise.Audited` carries the audit's own error into the interval;
# handing the same numbers to `noise.Matrix` pretends that they are exact. (The default method's own
# estimate follows a small audit only part of the way, but its intervals use the audit as it is.)

# %%
prior = np.array([0.55, 0.3, 0.15])
conditional = np.array([[0.6, 0.25, 0.1, 0.05], [0.1, 0.2, 0.3, 0.4], [0.3, 0.1, 0.45, 0.15]])
uneven, clean = noise.Random(noise_level, seed), noise.Uniform(0)
classes, values = np.indices(conditional.shape).reshape(2, -1)


def trial(features, labels, told=None):
    image = labels.matrix(3) * prior @ conditional @ features.matrix(4, 0).T
    counts = generator.multinomial(rows, image.ravel())
    model = LeewayClassifier(told or features, labels, categories=[range(4)], weights="counts")
    model.fit(values[:, None], classes, counts)
    low, high, least, most = map(np.asarray, model.interval(0, level) + model.prior_interval(level))
    return {
        "tables": np.mean((low <= conditional) & (conditional <= high)),
        "class prior": np.mean((least <= prior) & (prior <= most)),
        "width for tables": np.mean(high - low),
    }


# %% tags=["hide-input"]
def audit():
    true = np.repeat(range(4), 50)
    return noise.Audited(noise.corrupt(true[:, None], uneven, generator)[:, 0], true)


kinds = {
    "noisy features": lambda: trial(uneven, clean),
    "noisy labels": lambda: trial(clean, uneven),
    "both": lambda: trial(uneven, uneven),
    "audited matrix": lambda: trial(uneven, clean, audit()),
    "audit taken as exact": lambda: trial(uneven, clean, noise.Matrix(audit().matrix(4))),
}
warnings.simplefilter("ignore", NoiseMismatchWarning)  # the last kind deserves it
results = pd.DataFrame(
    {"noise": kind, "repeat": n, **run()} for kind, run in kinds.items() for n in range(trials)
)
save_results(results)
coverage = results.drop(columns="repeat").groupby("noise", sort=False).mean()
table(coverage.rename(columns={"tables": "tables covered", "class prior": "prior covered"}))

# %% tags=["hide-input"]
honest = coverage.drop("audit taken as exact")[["tables", "class prior"]]
careless = coverage["tables"]["audit taken as exact"]
checks.finding(
    f"The {100 * level:g}% intervals hold the truth between {np.min(honest):.1%} and {np.max(honest):.1%} of "
    f"the time. Taking an audited matrix as exact drops that to {careless:.0%}.",
    holds=[
        results.notna().all(axis=None),
        np.min(honest) >= 0.92,
        np.max(honest) <= 0.98,
        careless < 0.8,
    ],
)

# %% [markdown]
# With a few hundred trials, each of these shares is itself uncertain by a point or two. And the
# intervals cover sampling error only: no interval can allow for [a wrong noise model](wrong_noise.ipynb).
#
# ## Scoring against noisy labels
#
# If the training labels are noisy, the test labels usually are too, and a good classifier is marked
# wrong for disagreeing with them. The same inversion repairs the score.

# %%
recorded = noise.corrupt(y, noise_level, seed)
train = generator.random(len(y)) < 2 / 3
predicted = (
    LeewayClassifier(label_noise=noise_level).fit(X[train], recorded[train]).predict(X[~train])
)
score = uncertainty.corrected_accuracy(recorded[~train], predicted, noise_level, level)

# %%
say(f"""The predictions agree with {np.mean(predicted == recorded[~train]):.1%} of the recorded test
labels. Corrected for the noise, that is an accuracy of {score.estimate:.1%}, between
{score.lower:.1%} and {score.upper:.1%}. Against the true labels, which the correction never saw, they
score {np.mean(predicted == y[~train]):.1%}.""")

# %% [markdown]
# ## Try it
#
# See how the intervals behave on little data:
#
# ```bash
# leeway run error_bars -p rows=200 --out small
# ```
