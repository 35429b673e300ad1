# %% [markdown]
# # Figure 7: Why not just use EM?
#
# The clean features are variables that we never get to see, and there is a standard tool for
# learning with those: expectation maximization, or EM. Why did the authors need a new method?
#
# They tried a toolbox for such hidden variables, and found that it did worse. We find the same on
# their data, when EM has to guess the noise. But **told the noise, as LEEWAY is, EM does just as
# well.** What wins is knowing the noise matrix. What LEEWAY adds is getting there in one step.

# %% tags=["parameters", "slow"]
data: str = "nursery"  # A bundled data set (nursery, car, chess, mushroom, votes) or a CSV path
target: str | None = None  # The class column; None means the last one
noise_levels: list[float] | None = None  # Values of t; None means the paper's grid [0, 1]
repeats: int = 10  # Samples at each noise level [1, 1000]
seed: int = 0  # Seed for the splits and the noise [0, 1000000]
tolerance: float = 0.01  # EM stops when a step gains less log-likelihood than this [1e-6, 100]
with_default: bool = False  # Whether to add a curve for the library's default estimator

# %% tags=["hide-cell"]
from functools import partial
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from leeway import checks, experiments, methods, noise, plots
from leeway.channel import normalize
from leeway.companion import sweeps
from leeway.companion.own_data import load_data
from leeway.companion.page import save_results, say, show, table, text
from leeway.companion.rerun import at_book_settings
from leeway.methods import BAYES, EM_FIXED, EM_LEARNED, PAPER, TRADITIONAL, HiddenVariableEM
from leeway.solvers import hidden

X, y = load_data(data, target)
extra = [BAYES] if with_default else []
standard = at_book_settings("fig7_hidden_variables", globals())
rng = np.random.default_rng(seed)

# %% [markdown]
# ## Guess, count, repeat
#
# The network is that of [Figure 1a](fig1_structures.ipynb): the class $C$ causes each clean feature
# $X$, which causes its record $X'$. If we could see $X$, we would just count. So EM starts from any
# tables, and alternates two steps.
#
# **Expect.** Use Bayes' rule to share each row out among the clean values that it might have had.
# The sign $\propto$ means that the shares are scaled to sum to one:
#
# $$
# P(X = x \mid X' = x', C = c) \;\propto\; P(X' = x' \mid X = x)\, P(X = x \mid C = c).
# $$
#
# **Maximize.** Count those fractional rows as if they were real, to get new tables.
#
# Try it on a hundred yes-or-no answers, each flipped with probability 0.2, of which 68 were recorded
# as yes. We hold the noise fixed, and start from fifty-fifty.

# %%
answers, start = np.array([[32, 68]]), np.array([[0.5, 0.5]])
flip = noise.Uniform(0.2).matrix(2)
run = partial(hidden.em, [answers], [start], [flip], learn_noise=False, tolerance=-1)
steps = [0, 1, 2, 3, 5, 10, 20, 40]
yes = [run(max_iter=n).conditionals[0][0, 1] for n in steps]
table(pd.DataFrame([yes], pd.Index(["P(yes)"], name="steps"), steps))

# %%
by_eq9 = (0.68 - 0.2) / (1 - 2 * 0.2)
checks.identity("EM creeps up to Eq. 9's answer", yes[-1], by_eq9, atol=1e-6)

# %% [markdown]
# That is no accident. EM climbs the likelihood of the records, and no table can fit them better than
# one that reproduces their shares exactly. Whenever Eq. {eq}`paper-9` has a feasible solution, it
# *is* the top of the hill.
#
# The library's EM works on count tables, one feature at a time. To be sure that this is EM on the
# whole network, we take one step the slow way: for every row, list every combination of hidden
# values and weigh it. This step updates the noise matrices too.

# %% tags=["hide-input"]
rows = rng.permutation(list(product(range(2), range(2), range(3))) * 3)[:30]  # class, X1', X2'
counts = [np.histogram2d(rows[:, 0], rows[:, j], [range(3), range(j + 2)])[0] for j in (1, 2)]
tables, matrices = hidden.random_start(counts, rng)

by_class, by_record = [0 * part for part in tables], [0 * part for part in matrices]
combinations = list(product(range(2), range(3)))
for c, *record in rows:
    weights = [
        np.prod([tables[j][c, x] * matrices[j][record[j], x] for j, x in enumerate(clean)])
        for clean in combinations
    ]
    for clean, weight in zip(combinations, weights / np.sum(weights)):
        for j, x in enumerate(clean):
            by_class[j][c, x] += weight
            by_record[j][record[j], x] += weight

slow = [normalize(part) for part in by_class] + [normalize(part.T).T for part in by_record]
step = hidden.em(counts, tables, matrices, learn_noise=True, max_iter=1)
got, expected = (
    np.concatenate(parts, axis=None) for parts in (step.conditionals + step.channels, slow)
)
checks.identity("one EM step equals enumeration over every row's hidden values", got, expected)
climb = hidden.em(counts, tables, matrices, learn_noise=True, max_iter=200, tolerance=-1).objective
checks.identity(
    f"the likelihood never falls in {len(climb) - 1} steps", np.minimum(np.diff(climb), 0), 0
)

# %% [markdown]
# ## The experiment
#
# We rerun [Figure 3](fig3_uniform_noise.ipynb) with two more rivals. One is given only the shape of
# the network, and **learns the noise** along with the clean tables, from a random start. The other
# has the **noise fixed** at its true matrices. We take the first to be the paper's "Bayesian method",
# which by its account makes no use of what is known in advance. That is our reading: the paper
# names its toolbox, but not the algorithm or the settings that it ran.


# %% tags=["hide-input"]
def repair_work(model):
    """Count the operations of LEEWAY's constrained step; see "The cost" below."""
    if getattr(model, "method", None) != "paper" or model.feature_noise is None:
        return np.nan
    work = 0
    for name in X:
        shares = model.recorded(name).to_numpy()
        size = shares.shape[1]
        infeasible = model.feature_noise.channel(size).inverse(shares).min(axis=1) < -1e-9
        work += infeasible.sum() * (size**2 + size)
    return work


# %%
rivals = methods.pick(TRADITIONAL, PAPER, *extra) | {
    EM_LEARNED: partial(HiddenVariableEM, learn_noise=True, tolerance=tolerance),
    EM_FIXED: partial(HiddenVariableEM, learn_noise=False, tolerance=tolerance),
}
results = experiments.sweep(
    X,
    y,
    rivals,
    noise_levels,
    feature_noise=experiments.model_u,
    repeats=repeats,
    seed=seed,
    tables=False,
    extras={
        "steps": lambda model: model.n_iter_ if isinstance(model, HiddenVariableEM) else np.nan,
        "repair_work": repair_work,
    },
)
save_results(results)

# %% tags=["hide-input"]
singular = experiments.singular_levels(X)
ax = plots.curves(results, singular=singular, legend=False)
ax.set(xlabel="noise level $t$ in the training features", ylim=(-0.02, 1))
ax.figure.set_figheight(4.4)
plots.shared_legend(ax)
show(
    ax,
    "figure7",
    finding="Figure 7. EM is lost if it must learn the noise, and matches LEEWAY if it need not.",
    caption=sweeps.describe(results, data),
    alt="Accuracy against the training noise level for four methods: traditional naive Bayes, "
    "LEEWAY, EM that learns the noise, and EM with the noise fixed.",
)
numbers = sweeps.key_numbers(results, levels=[0, 0.3, 0.5, 0.6, 0.65, 0.7, 0.75, 0.8, 0.9, 1])
table(100 * numbers.rename_axis(index="% right at t", columns=None), digits=1)

# %% tags=["hide-input"]
accuracy = sweeps.rounded(experiments.summarize(results))
edge = accuracy[EM_FIXED] - accuracy[PAPER]
if standard:
    say(f"""With the noise fixed, EM lies on top of LEEWAY for most of the way. In the dip it is ahead,
by {sweeps.points(edge.max())} at $t = {edge.idxmax():g}$: where the data say little, it stops while still near its even
starting tables, and so magnifies less luck. That edge is an accident of stopping early, and it
shrinks if EM runs on.

The surprise is at the far left. With the noise learned, EM scores {accuracy[EM_LEARNED][0]:.1%} on
data that have *no noise at all*, about as well as a blind guess. Something other than noise is
defeating it.""")

# %% [markdown]
# ## Many answers, all perfect
#
# The records reveal only the *product* of a clean table and a noise matrix, and a product does not
# reveal its factors. A flat table may be a sharp one seen through heavy noise, or a flat one seen
# clearly. Even the names of the hidden values are free: swap two of them in both factors, and the
# product stays the same.
#
# Let us run EM on one clean column from ten random starts. A run can stall short of the top, so, as
# careful users would, we keep only those that fit best.

# %%
key = experiments.information(X, y).idxmax()
learner = partial(HiddenVariableEM, learn_noise=True, tolerance=tolerance)
runs = [learner(random_state=seed + k).fit(X[[key]], y) for k in range(10)]
runs = sorted(runs, key=lambda run: -run.estimate_.objective[-1])[:3]
true = HiddenVariableEM(tolerance=tolerance).fit(X[[key]], y)  # told that there is no noise

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 4, figsize=(7.8, 3.1), sharey=True)
for ax, model, name in zip(
    axes, [true, *runs], ["The truth", "Best run", "Second best", "Third best"]
):
    fit = model.estimate_.objective[-1] / len(X)
    learned = model.conditional(key).rename_axis(index=None, columns=None)
    plots.heatmap(learned, ax, title=f"{name}\nfit {fit:.3f}")
show(
    figure,
    "unidentifiable",
    finding="The likelihood cannot choose.",
    caption=f"The table of {text(key)} within each class. "
    '"Fit" is the log-likelihood per row, given the noise matrix that goes with each table. '
    "All four are smoothed, which shows in a very rare class.",
    alt="Four shaded tables of classes by values: the true one, and those from three runs of EM. "
    "Each is headed by its log-likelihood.",
)
misfit = np.ptp([model.estimate_.objective[-1] for model in [true, *runs]]) / len(X)
apart = np.abs([run.conditional(key) - true.conditional(key) for run in runs]).max()
checks.finding(
    f"All three fit the records as well as the truth does, to within 0.001 per row, yet a learned "
    f"probability is off by as much as {apart:.2f}. More rows or more steps would not help: the "
    "model is *unidentifiable*.",
    holds=misfit < 0.001 and apart > 0.5,
)

# %% [markdown]
# ## The cost
#
# LEEWAY solves once, and repairs what is infeasible. EM takes step after step, and the less signal there is, the shorter they get.

# %% tags=["hide-input"]
ax = plots.curves(
    results, "steps", plt.subplots(figsize=(7.2, 3.2))[1], singular=singular, legend=False
)
ax.set(yscale="log", ylabel="EM steps")
plots.shared_legend(ax)
show(
    ax,
    "steps",
    finding="With the noise fixed, EM is slowest near the singular levels.",
    caption=sweeps.describe(results, data),
    alt="The number of steps that each kind of EM takes, on a logarithmic scale, against the noise level.",
)

# %% [markdown]
# Seconds depend on the machine, so we count operations. For a feature with $K$ values and $S$ classes:
#
# - Counting the training rows takes one addition for each cell.
# - Passing a table through a matrix takes $SK^2$. An EM step does that twice, or three times if it
#   learns the noise.
# - LEEWAY does it once, after inverting the matrix for about $K^3$. Its constrained step then
#   [projects](sec3_1_feature_noise.ipynb) each infeasible row, which takes a sort and $K$ divisions:
#   at most $K^2 + K$. We count those rows in every fit.
# - The paper's toolbox keeps no count tables: its EM, `learn_params_em`, visits every row at every
#   step. That takes at least $K$ for each cell. We did not run it: its row of the table is calculated
#   from the steps that EM took on count tables, which are our own short cut.

# %% tags=["hide-input"]
K = np.array([len(X[name].cat.categories) for name in X])
one_pass, n_rows = len(y.cat.categories) * (K**2).sum(), round(2 / 3 * len(X))
taken, counting = results.groupby("method")["steps"].mean(), n_rows * len(K)
repairs, toolbox = results["repair_work"].mean(), f"{EM_LEARNED}, row by row (calculated)"
work = {
    PAPER: (1, counting, one_pass + (K**3).sum(), repairs),
    EM_FIXED: (taken[EM_FIXED], counting, taken[EM_FIXED] * 2 * one_pass, 0),
    EM_LEARNED: (taken[EM_LEARNED], counting, taken[EM_LEARNED] * 3 * one_pass, 0),
    toolbox: (taken[EM_LEARNED], 0, taken[EM_LEARNED] * n_rows * K.sum(), 0),
}
cost = pd.DataFrame(work, ["steps", "counting", "solving", "repairing"]).T.round()
cost["in all"] = cost[["counting", "solving", "repairing"]].sum(axis=1, skipna=False)
ratio = cost["in all"] / cost["in all"][PAPER]
table(cost.map("{:,.0f}".format).assign(**{"times LEEWAY's": ratio.map("{:,.1f}".format)}))

# %% [markdown]
# The numbers behind the curves:

# %% tags=["hide-output"]
table(sweeps.all_numbers(results))
table(sweeps.all_numbers(results.dropna(subset="steps"), "steps"), digits=1)

# %% [markdown]
# ## Verdicts
#
# We judge the comparison that the paper made, with a rival that is not told the noise. Ours stands
# beside it, and counts towards no verdict. This is the paper's only experiment with both of its rivals,
# so the abstract is judged here too.

# %% tags=["hide-input"]
old, learned, fixed = (sweeps.advantage(results, m) for m in (TRADITIONAL, EM_LEARNED, EM_FIXED))
ours = f"\n\n*Beside it, ours:* against EM that is told the noise, {fixed.measured}"
checks.claim(
    "Section 4.2, Figure 7",
    "Learning the network with the clean features hidden, and no prior knowledge, does worse than LEEWAY.",
    f"Against EM that must learn the noise, {learned.measured}{ours}",
    holds=learned.holds,
)
checks.claim(
    "Section 4.2, Figure 7",
    "Learning with hidden variables costs much more.",
    f"EM that learns the noise takes {taken[EM_LEARNED]:,.0f} steps on average. We ran it on count tables. "
    f"Row by row, we calculate that those steps would take {ratio[toolbox]:,.0f} times the operations of "
    'LEEWAY, whose counting and constrained step are included. We read "much more" as ten times.\n\n'
    f"*Beside it, ours:* on count tables EM takes only {ratio[EM_LEARNED]:.1f} times as many, or "
    f"{ratio[EM_FIXED]:.1f} times if it is told the noise.",
    holds=ratio[toolbox] > 10,
)
checks.claim(
    "Abstract",
    "LEEWAY is more accurate than the traditional approaches.",
    f"Against traditional naive Bayes under Model U, {old.measured} Against EM that must learn the "
    f"noise, {learned.measured}{ours}",
    holds=pd.concat([old.holds, learned.holds]),
)
checks.finding(
    "Told the noise, EM is at least as accurate as LEEWAY at every level, to within half a point.",
    holds=edge > -sweeps.DRAW,
)

# %% [markdown]
# Maximum likelihood with the noise held fixed is worth having, then, if it can be reached faster. In
# the library that is `method="mle"`, which climbs the same hill by Newton's method.
#
# ## Try it
#
# Perhaps EM only needed more patience? Give it the same samples twice, and let it run on the second
# time. Compare the two pages in the dip:
#
# ```bash
# leeway run fig7 --vary tolerance=0.01,0.001 --out patient
# ```
#
# That was the paper's last experiment. It leaves out two that its theory invites:
# [noisy classes](class_noise_experiment.ipynb) and [noise in both](joint_noise_experiment.ipynb).
