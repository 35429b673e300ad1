# %% [markdown]
# # How many rows?
#
# The paper ends with three open problems, and this is the first: how much noisy data does a reliable
# classifier take?
#
# Our answer is one factor. If the noise leaves a share $\lambda$ of the signal, **$n$ noisy rows are
# worth about $n\lambda^2$ clean ones**. That is enough to plan a survey, and to explain the dip in
# Figure 3.

# %% tags=["parameters"]
data: str = "nursery"  # A bundled data set (nursery, car, chess, mushroom, votes) or a CSV path
target: str | None = None  # The class column; None means the last one
noise_levels: list[float] = [0.3, 0.5, 0.6, 0.65, 0.9]  # Values of t for the learning curves [0, 1]
precision: float = 0.03  # The error allowed in one probability [0.005, 0.05]
repeats: int = 10  # Samples for each point of a learning curve [1, 1000]
seed: int = 0  # Seed for the simulations [0, 1000000]

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from leeway import checks, experiments, methods, noise, planning
from leeway.companion import sweeps
from leeway.companion.own_data import load_data
from leeway.companion.page import save_results, say, show, table, text
from leeway.companion.rerun import at_book_settings

X, y = load_data(data, target)
generator = np.random.default_rng(seed)
standard = at_book_settings("sample_size", globals())

# %% [markdown]
# ## The variance, for any matrix
#
# Take one class with $n$ rows and true table $p$, recorded through the noise matrix $M$. A hat marks
# an estimate. The counted shares $\hat q$ are multinomial around $q = Mp$, and Eq. {eq}`paper-5` recovers $\hat p = W\hat q$, with $W = M^{-1}$. So a row recorded as
# value $j$ adds $W_{ij}/n$ to $\hat p_i$: the estimate is the mean of $n$ independent terms. It is
# unbiased, and its variance is one term's over $n$:
#
# $$ \operatorname{Var} \hat p_i = \frac1n \Big( \sum_j W_{ij}^2\, q_j - p_i^2 \Big) . $$
#
# We check that on an uneven matrix, by drawing many samples and solving each.

# %%
truth, uneven = np.array([0.55, 0.25, 0.15, 0.05]), noise.Random(0.4, seed)


def simulate(model, rows, draws=40_000):
    """Solve Eq. 5 for many samples; `rows` may differ from one to the next."""
    matrix = model.matrix(len(truth))
    shares = (matrix @ truth).round(12)  # or the last bit, which varies by CPU, changes the draws
    return np.linalg.solve(matrix, generator.multinomial(rows, shares, draws).T / rows).T


ratios = simulate(uneven, 500).var(axis=0) / planning.variance(uneven, truth, 500)
checks.identity("the simulated variances are within 4% of the formula.", ratios, 1, atol=0.04)

# %% [markdown]
# ## The law for Model U
#
# Under Model U at level $t$, for a feature with $K$ values, Eq. {eq}`paper-9` only shifts $\hat q_i$ and divides it by the
# signal $\lambda$, so
#
# $$ \operatorname{Var} \hat p_i = \frac{q_i(1 - q_i)}{n\lambda^2}, \qquad \lambda = 1 - \frac{tK}{K - 1} . $$
#
# The top is what a clean share of that size would have. So the noise multiplies the rows needed by
# about $1/(1 - tK/(K-1))^2$, and by exactly that where $p_i = 1/K$.

# %%
levels, even = np.array([0.1, 0.3, 0.5, 0.7, 0.9]), np.full(4, 0.25)
factors = [planning.variance(t, even)[0] / planning.variance(0, even)[0] for t in levels]
table(pd.DataFrame([factors], pd.Index(["times the rows, K = 4"], name="t"), map(str, levels)), 1)
checks.identity("the general formula gives this law.", factors, 1 / (1 - levels * 4 / 3) ** 2)

# %% [markdown]
# ## Planning
#
# To be within $\delta$ of the truth with a given confidence, $z$ standard errors must fit inside
# $\delta$, where $z$ is about 2 for 95%. `planning.rows_needed` solves that for $n$, and divides by the class's share of the rows.
# Here the class is a fifth of the data. The simulation searches for the smallest data set in which
# each of the four estimates lands within `precision` 95% of the time.


# %% tags=["hide-input"]
def search(model):
    low, high = 300, 10**9
    while high > 1.02 * low:
        rows = round((low * high) ** 0.5)
        errors = np.abs(simulate(model, generator.binomial(rows, 0.2, 8000), 8000) - truth)
        low, high = (
            (low, rows) if (errors <= precision).mean(axis=0).min() >= 0.95 else (rows, high)
        )
    return high


cases = {f"Model U, t = {t}": noise.Uniform(t) for t in (0, 0.3, 0.6, 0.7, 0.9)}
cases["Model R, t = 0.4"] = uneven
plan = pd.DataFrame(
    {
        name: {
            "worst case": planning.rows_needed(model, 4, 0.2, precision),
            "for this table": planning.rows_needed(model, 4, 0.2, precision, conditional=truth),
            "simulated": search(model),
        }
        for name, model in cases.items()
    }
).T
table(plan.map("{:,}".format).rename_axis(f"rows needed for ±{precision:g}"))
gap = (plan["for this table"] / plan["simulated"] - 1).abs().max()
checks.identity(f"formula and simulation differ by at most {gap:.0%}.", gap, 0, atol=0.15)

# %% [markdown]
# Without a guess at the table, the function plans for the worst one. It relies on the normal
# approximation, so it is rough when the answer is under a few dozen rows in the class. And where the
# matrix is singular, it says that no number of rows will do:

# %%
planning.rows_needed(0.75, values=4)

# %% [markdown]
# ## Learning curves, and the dip
#
# Now the whole classifier, by the paper's method, trained on more and more rows. If the law is right,
# curves for very different noise should fall together once we count rows at their worth, $n\lambda^2$.
# Each column has its own $\lambda$, and we take that of the column that says most about the class.

# %%
key = experiments.information(X, y).idxmax()
paper, runs = methods.pick(methods.PAPER), []
for share in np.geomspace(max(1 / 100, 10 / len(y)), 2 / 3, 7):
    options = {"train_share": share, "repeats": repeats, "seed": seed, "tables": False}
    run = experiments.sweep(X, y, paper, noise_levels, feature_noise=experiments.model_u, **options)
    runs.append(run.assign(rows=round(share * len(y))))
results = pd.concat(runs, ignore_index=True).drop(columns="table_error")
signal = {t: noise.Uniform(t).channel(X[key].cat.categories).signal for t in noise_levels}
results["worth"] = results["rows"] * results["noise_level"].map(signal) ** 2
save_results(results)

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, figsize=(7.6, 3.6), sharey=True)
curves = results[results["worth"] > 0].assign(t=results["noise_level"].map("{:g}".format))
look = {"hue": "t", "style": "t", "markers": True, "dashes": False, "palette": "viridis"}
look |= {"errorbar": ("pi", 100), "err_kws": {"alpha": 0.12, "linewidth": 0}}
for ax, across, label in zip(axes, ["rows", "worth"], ["training rows $n$", r"$n\lambda^2$"]):
    sns.lineplot(curves, x=across, y="accuracy", ax=ax, legend=across == "worth", **look)
    ax.set(xscale="log", xlabel=label)
    ax.grid(axis="y")
show(
    figure,
    "learning",
    finding="Counted at their worth, the curves fall together.",
    caption=sweeps.describe(results, data)
    + f" On the right, $\\lambda$ is that of the column {text(key)}.",
    alt="Accuracy against the training rows at several noise levels, and the same curves against "
    "the rows times the squared signal.",
)
accuracy = results.pivot_table("accuracy", "noise_level", "rows")
table(accuracy.rename(index="{:g}".format).rename_axis(index="t, by rows", columns=None))

# %% tags=["hide-input"]
if standard:
    points = results.groupby(["noise_level", "rows"])[["worth", "accuracy"]].mean().reset_index()
    fit = points.corr(method="spearman")["accuracy"]
    most = points[points["rows"] == points["rows"].max()].set_index("noise_level")
    checks.finding(
        f"The rank correlation of accuracy is {fit['rows']:.2f} with the rows, and {fit['worth']:.2f} with "
        f"their worth. So the dip of [Figure 3](fig3_uniform_noise.ipynb) is a shortage of data. At "
        f"$t = 0.65$, its {most['rows'][0.65]:,} training rows are worth {most['worth'][0.65]:.0f} for `{key}`, "
        f"shared among all the classes. At $t = 0.9$ they are worth {most['worth'][0.9]:,.0f}.",
        holds=[results.notna().all(axis=None), fit["worth"] > 0.9, fit["rows"] < 0.7],
    )
    say("""The curve for $t = 0.9$ lags the others, because there the columns with more values are much
nearer their own singular levels than this one is.""")

# %% [markdown]
# ## Try it
#
# Where all columns have the same number of values, the curves should fall together more tightly:
#
# ```bash
# leeway run sample_size -p data=votes -p "noise_levels=[0.2, 0.35, 0.45, 0.8]" --out votes-rows
# ```
