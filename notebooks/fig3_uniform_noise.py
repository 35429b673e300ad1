# %% [markdown]
# # Figure 3: Training under uniform noise
#
# Suppose that nine of every ten cells in your training data are wrong. Is that better or worse than
# seven in ten?
#
# On the paper's data it is **much better, provided that the learner knows about the noise**. This
# chapter runs the paper's main experiment, and explains the strange shape of its result.

# %% tags=["parameters"]
data: str = "nursery"  # A bundled data set (nursery, car, chess, mushroom, votes) or a CSV path
target: str | None = None  # The class column; None means the last one
noise_levels: list[float] | None = None  # Values of t; None means the paper's grid [0, 1]
repeats: int = 10  # Samples at each noise level [1, 1000]
seed: int = 0  # Seed for the splits and the noise [0, 1000000]
with_default: bool = False  # Whether to add a curve for the library's default estimator

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from leeway import checks, experiments, methods, noise, plots
from leeway.companion import sweeps
from leeway.companion.own_data import load_data
from leeway.companion.page import save_results, say, show, table
from leeway.companion.rerun import at_book_settings
from leeway.methods import BAYES, PAPER, TRADITIONAL

X, y = load_data(data, target)
extra = [BAYES] if with_default else []
standard = at_book_settings("fig3_uniform_noise", globals())
singular = experiments.singular_levels(X)

# %% [markdown]
# ## A guess before the experiment
#
# Take a feature with three values, and a class in which the first value is by far the most common.
# Here is what [Model U](sec4_1_data.ipynb) leaves of that pattern.

# %%
truth = np.array([0.8, 0.15, 0.05])
levels = {"0": 0, "0.3": 0.3, "0.6": 0.6, "2/3": 2 / 3, "0.9": 0.9, "1": 1}
recorded = {label: noise.Uniform(t).matrix(3) @ truth for label, t in levels.items()}
table(pd.DataFrame(recorded, pd.Index(["first", "second", "third"], name="t")))

# %% [markdown]
# Read from left to right, the pattern goes through three stages. It **fades**, though the first
# value stays on top. At the singular level it **vanishes**. Beyond that it comes back **upside
# down**, because the true value is now the least likely one to be recorded.
#
# Traditional naive Bayes believes the records, so it should cope with a faded pattern and be misled
# by an inverted one. LEEWAY can turn a pattern the right way up, so it should struggle only where
# there is none.
#
# ## The experiment
#
# We spoil the training features at each level, fit both classifiers, and test them on clean rows.

# %%
rivals = methods.pick(TRADITIONAL, PAPER, *extra)
results = experiments.sweep(
    X, y, rivals, noise_levels, feature_noise=experiments.model_u, repeats=repeats, seed=seed
)
save_results(results)

# %% tags=["hide-input"]
ax = plots.curves(results, singular=singular)
ax.set(xlabel="noise level $t$ in the training features", ylim=(-0.02, 1))
show(
    ax,
    "figure3",
    finding="Figure 3. Traditional naive Bayes collapses; LEEWAY dips and recovers.",
    caption=sweeps.describe(results, data),
    alt="Accuracy of traditional naive Bayes and of LEEWAY against the level of uniform noise in "
    "training, with vertical lines at the singular levels.",
)
numbers = sweeps.key_numbers(results, levels=[0, 0.3, 0.5, 0.6, 0.65, 0.7, 0.75, 0.8, 0.9, 1])
table(100 * numbers.rename_axis(index="% right at t", columns=None), digits=1)

# %% tags=["hide-input"]
accuracy = sweeps.rounded(experiments.summarize(results))
if standard:
    old, new, key = accuracy[TRADITIONAL], accuracy[PAPER], experiments.information(X, y).idxmax()
    size, worst = len(X[key].cat.categories), new.idxmin()
    say(f"""All three stages are there. **While the patterns fade,** hardly anything happens: with
half of all cells wrong, the traditional classifier has gone from {old[0]:.1%} to {old[0.5]:.1%}.
[Section 4.2](sec4_2_tolerance.ipynb) explains why it is so hard to shake.

**Where they vanish,** both fall. LEEWAY is at its worst at $t = {worst:g}$, the level nearest to
{size - 1}/{size}, which erases `{key}`, the most telling feature. There it scores {new[worst]:.1%},
against {old[worst]:.1%} for making no correction at all. It is back to {new[0.75]:.1%} at 0.75. The
second dip, at $t = 0.8$, is the loss of `has_nurs`, the next most telling.

**Once they are inverted,** the traditional classifier scores {old[0.9]:.1%} at $t = 0.9$. Guessing
would do far better: to be so reliably wrong, it must have learned the pattern well, and backwards.
From the same rows LEEWAY gets {new[0.9]:.1%}.""")

# %% [markdown]
# ## Why LEEWAY dips
#
# Model U multiplies every difference between shares by the signal, $\lambda = 1 - tK/(K - 1)$, for
# a feature with $K$ values. Eq. {eq}`paper-9` divides by it to undo that. But the counted shares
# also hold sampling error, which the noise never shrank, and the division magnifies that too.

# %%
near = [0.3, 0.5, 0.6, 0.65, 0.7, 0.8, 0.9, 1]
gain = {f"{t:g}": 1 / noise.Uniform(t).channel(3).signal for t in near}
table(pd.DataFrame(gain, pd.Index(["magnification, K = 3"], name="t")), digits=1)

# %%
say(f"""Sampling error shrinks with the square root of the number of rows. So to learn this table as
well at $t = 0.65$ as from clean data takes roughly ${gain["0.65"]:.0f}^2 = {gain["0.65"] ** 2:.0f}$
times the rows, and at $t = 0.9$ only about {gain["0.9"] ** 2:.0f} times. Short of that, the paper's
method returns magnified luck and trusts it. A [prior belief about the tables](better_estimator.ipynb)
softens the dip, by doubting extreme ones.""")

# %% [markdown]
# ## What accuracy hides
#
# Where the two accuracy curves lie together, has the correction done nothing? Look at the
# [other two measures](sec4_1_data.ipynb#the-rules-of-the-experiments), which judge the probabilities themselves.
# Log loss is in *nats*, the unit of the natural logarithm.

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, figsize=(7.4, 3.3))
for ax, measure in zip(axes, ["log_loss", "table_error"]):
    plots.curves(results, measure, ax, singular=singular, legend=False)
plots.shared_legend(axes)
show(
    figure,
    "probabilities",
    finding="Uncorrected probabilities go wrong from the start. Lower is better.",
    caption=sweeps.describe(results, data),
    alt="Log loss and the error of the learned tables against the noise level, for both methods.",
)
loss = experiments.summarize(results, "log_loss")
if standard:
    checks.finding(
        f"Under mild noise, correction mends the probabilities more than the decisions. At $t = 0.3$ "
        f"it adds {sweeps.points(new[0.3] - old[0.3])} of accuracy, but cuts log loss from "
        f"{loss[TRADITIONAL][0.3]:.2f} to {loss[PAPER][0.3]:.2f}. Clean data gives {loss[PAPER][0]:.2f}.",
        holds=abs(new[0.3] - old[0.3]) < 0.01 and loss[PAPER][0.3] < 0.6 * loss[TRADITIONAL][0.3],
    )

# %% [markdown]
# The traditional tables drift from the truth in step with the noise. LEEWAY's have no such drift,
# only magnified sampling error, which is why they are at their worst beside a singular level.
#
# The numbers behind both figures, with their standard deviations (sd) between samples:

# %% tags=["hide-output"]
for measure in experiments.MEASURES:
    table(sweeps.all_numbers(results, measure))

# %% [markdown]
# ## Verdicts
#
# The paper describes this figure in five statements. [Claims](../book/claims.md) gives the rule by
# which we judge them.

# %% tags=["hide-input"]
where = "Section 4.2, Figure 3"
claims = {
    "Traditional naive Bayes tolerates Model U up to $t = 0.5$.": sweeps.tolerance,
    "Under mild Model U noise, LEEWAY does at least as well.": sweeps.keeping_up,
    "Under Model U, LEEWAY is at its worst from 0.6 to 0.8, and varies more there.": sweeps.dip,
    "From $t = 0.6$, Model U quickly takes traditional naive Bayes to zero.": sweeps.collapse,
    "Beyond its dip, LEEWAY's accuracy under Model U stays high.": sweeps.recovery,
}
for statement, test in claims.items():
    checks.claim(where, statement, *test(results))
statement = "LEEWAY reconstructs the distributions of the clean data."
checks.claim("Abstract", statement, *sweeps.reconstruction(results))

# %% [markdown]
# ## Try it
#
# If the explanation of the dip is right, it should move when the number of values does. Every
# feature of the House votes data has two, so predict where the dip will be, then look:
#
# ```bash
# leeway run fig3 -p data=votes --out votes
# ```
#
# Model U is the most even-handed noise there is. [Figure 4](fig4_random_noise.ipynb) tries an
# uneven one.
