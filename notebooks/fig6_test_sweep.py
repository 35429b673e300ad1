# %% [markdown]
# # Figure 6: One model, every level of test noise
#
# You train a classifier once and put it to work. Then the sensors that feed it wear out, or its
# users ask for more privacy. Must you collect new training data for every new level of noise?
#
# Not if you kept the clean tables. **The same fitted model serves at any level: you only tell it
# which.** This chapter measures how much that is worth.

# %% tags=["parameters"]
data: str = "nursery"  # A bundled data set (nursery, car, chess, mushroom, votes) or a CSV path
target: str | None = None  # The class column; None means the last one
noise_levels: list[float] | None = None  # Values of t; None means the paper's grid [0, 1]
repeats: int = 10  # Samples at each noise level [1, 1000]
seed: int = 0  # Seed for the splits and the noise [0, 1000000]
training_level: float = 0.2  # The fixed level of Model U in the training rows [0, 1]
with_default: bool = False  # Whether to add a curve for the library's default estimator

# %% tags=["hide-cell"]
from functools import partial

import matplotlib.pyplot as plt
import pandas as pd

from leeway import LeewayClassifier, checks, experiments, methods, plots
from leeway.companion import sweeps
from leeway.companion.own_data import load_data
from leeway.companion.page import save_results, say, show, table
from leeway.companion.rerun import at_book_settings
from leeway.methods import BAYES, PAPER, TRADITIONAL

X, y = load_data(data, target)
extra = [BAYES] if with_default else []
standard = at_book_settings("fig6_test_sweep", globals())

# %% [markdown]
# ## One reading, many meanings
#
# A machine has a status lamp, and we have a log of its colour, recorded with a little noise. We fit
# one model to the log, and it recovers the lamp's true colours in each state.

# %%
log = pd.DataFrame({"lamp": ["green", "amber", "red"] * 2, "state": ["fine"] * 3 + ["faulty"] * 3})
times = [66, 17, 17, 17, 24, 59]
model = LeewayClassifier(feature_noise=0.2, method="paper", alpha=0, weights="counts")
model.fit(log[["lamp"]], log["state"], sample_weight=times)
table(model.conditional("lamp").rename_axis(index="state", columns=None), digits=2)

# %% [markdown]
# Today's report says "red". What is the chance of a fault? That depends on how noisy today's report
# is, and we can ask at each level without fitting again.

# %%
red = pd.DataFrame({"lamp": ["red"]})
levels = {"0": 0, "0.2": 0.2, "0.5": 0.5, "2/3": 2 / 3, "0.8": 0.8, "1": 1}
fault = {
    name: model.set_params(test_noise=t).predict_proba(red)[0, 0] for name, t in levels.items()
}
table(pd.DataFrame(fault, pd.Index(["P(faulty)"], name="test noise")), digits=2)

# %% [markdown]
# The alarm fades as the noise grows, until at the singular level it says nothing. Then it changes
# sides. A report that is *always* wrong is useful again: "red" means "green or amber", which is good
# news.
#
# A traditional classifier has only one answer, the one that fits the log. It is the right answer
# at exactly one level, when today's noise equals the log's. There, LEEWAY takes the noise out only
# to put the same noise back.

# %%
by_counting = times[5] / (times[2] + times[5])
what = "at the training level, Eq. 16 gives the plain share of faults among the red entries"
checks.identity(what, fault["0.2"], by_counting)

# %% [markdown]
# ## The experiment
#
# The training noise now stays fixed, and the sweep moves the noise in the test rows.

# %%
sweep = partial(experiments.sweep, X, y, test_noise=experiments.model_u, repeats=repeats, seed=seed)
rivals = methods.pick(TRADITIONAL, PAPER, *extra)
results = sweep(rivals, noise_levels, feature_noise=training_level, tables=False)
save_results(results)

# %% tags=["hide-input"]
guess = y.value_counts(normalize=True).max()
figure, axes = plt.subplots(1, 2, figsize=(7.6, 3.9))
for ax, measure in zip(axes, ["accuracy", "log_loss"]):
    plots.curves(results, measure, ax, singular=experiments.singular_levels(X), legend=False)
    ax.set(xlabel="noise level $t$ in the test features", ylim=(0, 1 if ax is axes[0] else None))
axes[0].axhline(guess, color="#555555", linestyle=":", label="always the commonest class")
plots.shared_legend(axes, columns=4)
show(
    figure,
    "figure6",
    finding="Figure 6, and its log loss. Past the singular levels, only LEEWAY turns round.",
    caption=sweeps.describe(results, data)
    + f" The training rows have noise of level {training_level:g}.",
    alt="Accuracy and log loss of traditional naive Bayes and LEEWAY against the noise level in the "
    "test rows. A horizontal line marks the accuracy of always guessing the commonest class.",
)
table(100 * sweeps.key_numbers(results).rename_axis(index="% right at t", columns=None), digits=1)

# %% tags=["hide-input"]
accuracy, loss = (experiments.summarize(results, measure) for measure in ["accuracy", "log_loss"])
old, new = sweeps.rounded(accuracy[TRADITIONAL]), sweeps.rounded(accuracy[PAPER])
if standard:
    say(f"""Test noise hurts from the first step, as [Figure 5](fig5_noisy_test.ipynb) led us to
expect, and for a long way it hurts both classifiers alike. Weakening all the evidence seldom changes
which class is on top.

They part near $t = 2/3$, where Nursery's most telling feature goes blank. The traditional classifier keeps
believing what it reads, and sinks to {old[1]:.1%}, far below the {guess:.1%} of a blind guess. LEEWAY
touches bottom at {new.min():.1%}, then starts to read each value as "anything but this", and climbs
to {new[1]:.1%}. It cannot climb all the way, because ruling one value out says less than naming one.

Log loss tells the two apart much earlier. Its curves touch at $t = {training_level:g}$, the training
level, just as the lamp predicted. On clean rows the traditional classifier is too timid, with a loss
of {loss[TRADITIONAL][0]:.2f} against LEEWAY's {loss[PAPER][0]:.2f}. At $t = 0.6$ it is too bold, with
{loss[TRADITIONAL][0.6]:.2f} against {loss[PAPER][0.6]:.2f}.""")

# %% tags=["hide-output"]
table(sweeps.all_numbers(results, "accuracy"))
table(sweeps.all_numbers(results, "log_loss"))

# %% [markdown]
# ## Verdicts
#
# The paper speaks of lower and higher levels here without numbers, so we take those that it gave for
# Figure 3: up to 0.5, and from 0.6. To judge "good" accuracy we need a yardstick, which is LEEWAY
# trained on clean rows and given the same test rows.

# %% tags=["hide-input"]
checks.claim(
    "Section 4.2, Figure 6",
    "The two methods are alike at lower levels of test noise, and LEEWAY is better at higher ones.",
    *sweeps.parting(results),
    expect="partly",
    fails=["better at higher levels"],
)
yardstick = experiments.summarize(sweep(methods.pick(PAPER), noise_levels, tables=False))[PAPER]
lost, gained = yardstick - accuracy[PAPER], sweeps.advantage(results)
checks.claim(
    "Abstract",
    "The reconstructed model can be combined with new rows at other noise levels, and predicts well.",
    f"Against traditional naive Bayes, which cannot adapt, {gained.measured} "
    f"Against clean training it {sweeps.lead(-lost.mean())} on average, "
    f'and {sweeps.lead(-lost.max())} at worst. "Well" has to mean "for that noise": its accuracy '
    f"runs from {new.min():.1%} to {new.max():.1%}, where a blind guess gets {guess:.1%}.",
    holds={"it adapts": gained.holds, "it predicts well": lost.mean(skipna=False) < sweeps.HIGH},
)

# %% [markdown]
# All this rests on being told the right level. That is why `LeewayClassifier`, once trained on noisy
# features, refuses to predict until you set `test_noise`.
#
# ## Try it
#
# Train under heavy noise. The point where the log losses touch moves with the training level, and
# the traditional accuracy curve now runs uphill:
#
# ```bash
# leeway run fig6 -p training_level=0.9 --out heavy-training
# ```
#
# The paper's last experiment, [Figure 7](fig7_hidden_variables.ipynb), brings in a stronger rival.
