# %% [markdown]
# # Beyond Nursery: which claims travel?
#
# The paper draws all its figures from one data set. Which of its claims are about the method, and
# which are about Nursery?
#
# We put the claims of Figures 3 to 6 to five data sets. **What LEEWAY does to the tables holds on all
# of them. The shapes of the accuracy curves belong to Nursery.** This experiment is ours.

# %% tags=["parameters", "slow"]
data_sets: list[str] = ["nursery", "car", "chess", "mushroom", "votes"]  # Names or CSV paths
seeds: list[int] = [0, 1, 2]  # Each seed repeats every experiment afresh [0, 1000000]
noise_levels: list[float] | None = None  # Values of t; None means the paper's grid [0, 1]
repeats: int = 5  # Samples at each noise level, for each seed [1, 1000]

# %% tags=["hide-cell"]
from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from leeway import checks, experiments, methods, plots
from leeway.companion import sweeps
from leeway.companion.own_data import load_data
from leeway.companion.page import save_results, say, show, table
from leeway.companion.rerun import at_book_settings
from leeway.experiments import model_r, model_u
from leeway.methods import PAPER, TRADITIONAL

standard = at_book_settings("beyond_nursery", globals())
if not data_sets:
    raise ValueError("data_sets needs at least one name.")
sets = {name: load_data(name) for name in data_sets}
short = {name: Path(name).name[:14] for name in sets}

# %% [markdown]
# ## The data sets
#
# They differ in the three things that will matter: how far a blind guess gets, how much the best
# feature tells about the class, and how many values it has. With $K$ values, Model U erases a feature
# at $t = 1 - 1/K$.


# %% tags=["hide-input"]
def profile(X, y):
    bits = experiments.information(X, y)
    return {
        "rows": f"{len(X):,}",
        "commonest class": y.value_counts(normalize=True).max(),
        "best feature's bits": bits.max(),
        "it is erased at t": 1 - 1 / len(X[bits.idxmax()].cat.categories),
    }


facts = pd.DataFrame([profile(*pair) for pair in sets.values()], pd.Index(sets, name="data"))
table(facts, digits=2)

# %% [markdown]
# ## The grid
#
# Each figure is run as in its own chapter, but with fewer samples, and judged by the same tests and
# [the same rule](../book/claims.md).

# %%
figures = {
    "Figure 3": {"feature_noise": model_u},
    "Figure 4": {"feature_noise": model_r, "tables": False},
    "Figure 5": {"feature_noise": model_u, "test_noise": 0.2, "tables": False},
    "Figure 6": {"feature_noise": 0.2, "test_noise": model_u, "tables": False},
}
rivals = methods.pick(TRADITIONAL, PAPER)
runs = {
    (name, seed, figure): experiments.sweep(
        *sets[name], rivals, noise_levels, repeats=repeats, seed=seed, **figures[figure]
    )
    for name, seed, figure in product(sets, seeds, figures)
}

# %% tags=["hide-input"]
shapes = {
    "traditional tolerates t up to 0.5": sweeps.tolerance,
    "LEEWAY keeps up there": sweeps.keeping_up,
    "LEEWAY dips from 0.6 to 0.8": sweeps.dip,
    "traditional falls to zero": sweeps.collapse,
    "LEEWAY is high beyond 0.8": sweeps.recovery,
}
claims = {
    "Figure 3": {"LEEWAY recovers the tables": sweeps.reconstruction, **shapes},
    "Figure 4": shapes,
    "Figure 5": {
        "clean training is best": sweeps.ceiling,
        "the shapes of Figure 3": lambda run: sweeps.together([t(run) for t in shapes.values()]),
    },
    "Figure 6": {"LEEWAY adapts": sweeps.advantage, "alike, and then better": sweeps.parting},
}
rows = []
for (name, seed, figure), run in runs.items():
    for statement, test in claims[figure].items():
        measured, holds = test(run)
        rows.append((name, seed, figure, statement, checks.judge(holds), measured))
results = pd.DataFrame(rows, columns=["data", "seed", "where", "statement", "verdict", "measured"])
save_results(results)

# %% tags=["hide-input"]
marks = {
    "reproduced": {"marker": "o", "color": "#009E73"},
    "partly": {"marker": "o", "color": "#E69F00", "fillstyle": "left"},
    "not reproduced": {"marker": "x", "color": "#D55E00", "markeredgewidth": 1.6},
    "not judged": {"marker": "_", "color": "#555555"},
}
down, labels = pd.factorize(results["where"] + ": " + results["statement"])
offset = (pd.factorize(results["seed"])[0] + 0.5) / results["seed"].nunique() - 0.5
across = pd.factorize(results["data"])[0] + 0.65 * offset
fig, ax = plt.subplots(figsize=(7.4, 5))
for verdict, look in marks.items():
    if (chosen := results["verdict"] == verdict).any():
        ax.plot(across[chosen], down[chosen], linestyle="", markersize=8, label=verdict, **look)
for edge in np.cumsum([len(own) for own in claims.values()])[:-1]:
    ax.axhline(edge - 0.5, color="#cccccc", linewidth=0.8)
ax.set_xticks(range(len(sets)), short.values(), parse_math=False)
ax.set_yticks(range(len(labels)), labels)
ax.set(xlim=(-0.5, len(sets) - 0.5), ylim=(len(labels) - 0.5, -0.5))
ax.tick_params(length=0, labeltop=True, labelbottom=False)
ax.spines[:].set_visible(False)
fig.legend(loc="outside lower right", ncols=4)
held = results["verdict"].eq("reproduced").groupby([labels[down], results["data"]]).all().unstack()
everywhere = held.index[held.all(axis=1)]
on_nursery = held.get("nursery", pd.Series()).sum()
show(
    fig,
    "grid",
    finding=f"Of {len(held)} claims, {on_nursery} hold on Nursery, and {len(everywhere)} on all five data "
    "sets: that LEEWAY recovers the tables, and that it adapts to new noise.",
    caption=f"Each mark is one seed's verdict, from {repeats} samples at each noise level.",
    alt="A grid of verdicts, with a row for each claim and a column for each data set.",
)

# %% [markdown]
# ## Why the curves differ
#
# Here is Figure 3 on each data set, for the first seed.

# %% tags=["hide-input"]
first = {name: runs[name, seeds[0], "Figure 3"] for name in sets}
fig, axes = plt.subplots(1, len(sets), figsize=(8.6, 2.7), sharey=True, squeeze=False)
for ax, (name, run) in zip(axes[0], first.items()):
    plots.curves(run, ax=ax, legend=False, title=short[name], markersize=3)
    ax.axhline(facts["commonest class"][name], color="#555555", ls=":", label="a blind guess")
    ax.set(ylim=(-0.02, 1), xlabel="$t$")
    ax.label_outer()
plots.shared_legend(axes)
show(
    fig,
    "curves",
    finding="Only on Nursery does the traditional classifier hold, and then fall to zero.",
    caption="Accuracy under Model U in training. Bands run from the lowest sample to the highest.",
    alt="One panel for each data set, with the accuracy of both classifiers against the noise level.",
)

# %% tags=["hide-input"]
if standard:
    mean = {name: sweeps.rounded(experiments.summarize(run)) for name, run in first.items()}
    worst = {name: own[PAPER].idxmin() for name, own in mean.items()}
    car, guess = mean["car"], facts["commonest class"]["car"]
    gap = (car[PAPER] - car[TRADITIONAL]).min()
    checks.finding(
        "**The method's claims** are about probabilities. Undoing a known matrix needs nothing from "
        "the data but enough rows, so the tables come out closer, and serve at any level of test "
        "noise, on every data set and with every seed.",
        holds=set(everywhere)
        == {"Figure 3: LEEWAY recovers the tables", "Figure 6: LEEWAY adapts"},
    )
    checks.finding(
        "**Tolerance and collapse are Nursery's.** Its three large classes are about equally common, "
        "and one feature tells so much that it decides even when faded, or upside down. On Car, "
        f"{guess:.0%} of the rows are in one class, and no feature is strong. Faded evidence soon "
        f"loses to that prior, so the traditional classifier sinks to {car[TRADITIONAL][0.5]:.0%} by "
        f"$t = 0.5$. But inverted evidence is faint too, so it never falls below "
        f"{car[TRADITIONAL].min():.0%}.",
        holds=[
            abs(car[TRADITIONAL].loc[0.5:0.9] - guess).max() < 0.02,
            car[TRADITIONAL].min() > 0.6,
        ],
    )
    checks.finding(
        "**The dip is the method's, but its place is the data's.** It lies where the telling features "
        f"are erased: at $t = {worst['nursery']:g}$ on Nursery, and at {worst['votes']:g} on Votes and "
        "Chess, whose features have two values. There LEEWAY trusts magnified luck. On Car, where the "
        f"traditional classifier falls back on a strong prior, LEEWAY {sweeps.lead(gap)}.",
        holds=[worst["nursery"] == 0.65, worst["votes"] == worst["chess"] == 0.5, gap < -0.2],
    )
    say(f"""So "high beyond 0.8" is a matter of rows as well as noise: Car's {len(sets["car"][1]):,} are too
few to make up for so faint a signal. [How many rows?](sample_size.ipynb) gives the law, and
[a better estimator](better_estimator.ipynb) softens the dip.""")

# %% [markdown]
# ## Try it
#
# See how much of the dip on Car the library's default estimator avoids:
#
# ```bash
# leeway run fig3 -p data=car -p with_default=true --out car
# ```
#
# Or put your own file, with its class in the last column, beside Nursery:
#
# ```bash
# leeway run beyond -p data_sets=nursery,survey.csv -p seeds=0 --out travel
# ```
