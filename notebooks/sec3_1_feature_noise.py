# %% [markdown]
# # Section 3.1: Noisy features
#
# The [clinic's](sec2_problem.ipynb) diagnoses are right, but its thermometer is not. From the fevers
# that were written down, can we work out the fevers that the patients had?
#
# For any one patient, no. For the table that naive Bayes needs, yes: **noise multiplies the table by
# a matrix, and solving a linear system undoes it.** This chapter derives that system (Eqs. 2 to 9),
# finds when its solution makes sense (Eqs. 10 to 15), and shows what to do when it does not.

# %% tags=["parameters"]
noise_level: float = 0.5  # The level t in the sampling experiment [0, 1]
patients: int = 200  # Flu patients in each sample [5, 1000000]
cases: int = 300  # Random problems on which each formula is tested [20, 100000]
seed: int = 0  # Seed for the samples and the random problems [0, 1000000]

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import sympy as sp
from scipy.optimize import minimize

from leeway import LeewayClassifier, checks, diagrams, noise
from leeway.companion.page import say, show, table
from leeway.companion.rerun import at_book_settings
from leeway.datasets import load_nursery
from leeway.joint import clinic
from leeway.solvers import paper

rng = np.random.default_rng(seed)
fevers = ["none", "mild", "high"]
at_book_settings("sec3_1_feature_noise", globals())

# %% [markdown]
# ## From the truth to the record
#
# Here is a thermometer that tends to read low. Each *column* is a true fever, and gives the chance
# of each reading, so the columns sum to one.

# %%
thermometer = np.array([[0.9, 0.3, 0.1], [0.1, 0.6, 0.3], [0.0, 0.1, 0.6]])
table(pd.DataFrame(thermometer, [f"reads {f}" for f in fevers], [f"truly {f}" for f in fevers]), 1)

# %% tags=["hide-input"]
truth = clinic().p("fever", given="illness")
flu = truth.loc["flu"].to_numpy()
terms = " + ".join(rf"{m:g} \times {p:g}" for m, p in zip(thermometer[0], flu))
say(f"""How often does a flu patient read "none"? Of flu patients, {flu[0]:.0%} truly have no fever,
{flu[1]:.0%} a mild one and {flu[2]:.0%} a high one. Any of them may get that reading, so we add up
the three routes: ${terms} = {thermometer[0] @ flu:.2f}$.""")

# %% [markdown]
# In general, $C$ is the class, $X$ the true value and $X'$ the recorded one, and both run over the
# $K$ values $x_1, \dots, x_K$. We sum over the true value, split each term by the product rule, and then drop $C$ from
# the first factor, because the thermometer responds to the fever and knows nothing of the illness
# ([Figure 1a](fig1_structures.ipynb)):
#
# $$
# \begin{aligned}
# P(X' \mid C) &= \sum_{i} P(X', X = x_i \mid C) \\
# &= \sum_{i} P(X' \mid X = x_i, C)\, P(X = x_i \mid C) \\
# &= \sum_{i} P(X' \mid X = x_i)\, P(X = x_i \mid C).
# \end{aligned}
# $$ (paper-2)
#
# That is one equation for each of the $K$ possible readings:
#
# $$
# P(X' = x_j \mid C) = \sum_{i=1}^{K} P(X' = x_j \mid X = x_i)\, P(X = x_i \mid C).
# $$ (paper-3)
#
# To check it, we write out the clinic's whole joint distribution and read $P(X' \mid C)$ from that.

# %%
world = clinic().record("fever", thermometer)
recorded = world.p("fever'", given="illness")
by_formula = noise.Matrix(thermometer).channel(3)(truth.to_numpy())
how = "the library's sum matches a full joint distribution, for an asymmetric matrix"
checks.equation((2, 3), how, by_formula, recorded)

# %% [markdown]
# ## And back again
#
# Fix one class, and let $\theta_i = P(X = x_i \mid C)$ be the true shares and
# $q_j = P(X' = x_j \mid C)$ the recorded ones. Stacked up, the $K$ equations are a matrix times a
# vector:
#
# $$
# \begin{pmatrix}
# P(X' = x_1 \mid X = x_1) & \cdots & P(X' = x_1 \mid X = x_K) \\
# \vdots & \ddots & \vdots \\
# P(X' = x_K \mid X = x_1) & \cdots & P(X' = x_K \mid X = x_K)
# \end{pmatrix}
# \begin{pmatrix} \theta_1 \\ \vdots \\ \theta_K \end{pmatrix}
# = \begin{pmatrix} q_1 \\ \vdots \\ q_K \end{pmatrix}.
# $$ (paper-4)
#
# With $p_{ji}$ short for $P(X' = x_j \mid X = x_i)$, the matrix is just our thermometer's table:
#
# $$
# \begin{pmatrix}
# p_{11} & \cdots & p_{1K} \\ \vdots & \ddots & \vdots \\ p_{K1} & \cdots & p_{KK}
# \end{pmatrix}
# \begin{pmatrix} \theta_1 \\ \vdots \\ \theta_K \end{pmatrix}
# = \begin{pmatrix} q_1 \\ \vdots \\ q_K \end{pmatrix}.
# $$ (paper-5)
#
# We know the matrix, and we can count $q$. So solve for $\theta$: that is LEEWAY. To test it free of
# sampling error, we fit to every possible record, weighted by its probability. Without smoothing
# only the shares matter, so this gives the table that *endless data* would. (It would not give their
# intervals: the library takes fractions for [sampling weights](error_bars.ipynb#sampling-weights).)

# %%
X, y, weight = world.data("fever'", "illness")
mistakes = noise.Matrix(pd.DataFrame(thermometer, fevers, fevers))
model = LeewayClassifier(mistakes, method="paper", alpha=0).fit(X, y, weight)
recovered = model.conditional("fever'")
table(pd.concat({"recorded": recorded, "recovered": recovered}, axis=1, names=[None, None]), 2)

# %%
how = "solving the system returns the true table behind an enumerated joint distribution"
checks.equation((4, 5), how, recovered, truth)

# %%
say(f"""The records put a high fever at {recorded.loc["flu", "high"]:.0%} of flu patients. The
solution restores the true {recovered.loc["flu", "high"]:.0%}. Nothing here was special to this
thermometer, as {cases:,} random ones confirm.""")

# %% tags=["hide-input"]
errors = []
for size in rng.integers(2, 7, cases):
    matrix, theta = rng.dirichlet(np.ones(size), size).T, rng.dirichlet(np.ones(size))
    errors.append(np.abs(noise.Matrix(matrix).channel(size).inverse(matrix @ theta) - theta).max())
checks.claim(
    "Sections 1.2 and 3.1",
    "The method suits any noise model, singular ones apart.",
    f"From exact recorded shares it recovers the truth under each of {cases:,} random matrices. "
    "The paper makes the exception itself, and there no method can tell all truths apart.",
    holds=np.max(errors) < 1e-6,
)

# %% [markdown]
# ## Uniform noise, solved by hand
#
# The simplest noise keeps a value with probability $1 - t$, where $t$ is the *noise level*, and otherwise picks one of the other
# values, each as likely as the next:
#
# $$
# P(X' = x_j \mid X = x_i) = \begin{cases} 1 - t & \text{if } i = j, \\[2pt]
# \dfrac{t}{K - 1} & \text{if } i \ne j. \end{cases}
# $$ (paper-6)

# %% tags=["hide-input"]
true = np.repeat([0, 1, 2], 100_000)
wrong = (true + rng.integers(1, 3, true.size)) % 3
seen = np.where(rng.random(true.size) < 0.4, wrong, true)
simulated = np.bincount(3 * seen + true).reshape(3, 3) / 100_000
how = "the library's matrix matches a simulation of keeping or replacing each value"
checks.equation(6, how, noise.Uniform(0.4).matrix(3), simulated, atol=0.01)

# %% [markdown]
# Write $b = t / (K - 1)$ for the chance of one particular mistake. The system becomes
#
# $$
# \begin{pmatrix}
# 1 - t & b & \cdots & b \\ b & 1 - t & \cdots & b \\
# \vdots & \vdots & \ddots & \vdots \\ b & b & \cdots & 1 - t
# \end{pmatrix}
# \begin{pmatrix} \theta_1 \\ \theta_2 \\ \vdots \\ \theta_K \end{pmatrix}
# = \begin{pmatrix} q_1 \\ q_2 \\ \vdots \\ q_K \end{pmatrix}.
# $$ (paper-7)
#
# The paper passes over the next step, which is a pleasant one. The true shares sum to one, so
# $b\,\theta_1 + \dots + b\,\theta_K = b$. Subtract that from every row, and everything off the
# diagonal vanishes:
#
# $$
# \begin{pmatrix}
# 1 - t - b & & \\ & \ddots & \\ & & 1 - t - b
# \end{pmatrix}
# \begin{pmatrix} \theta_1 \\ \vdots \\ \theta_K \end{pmatrix}
# = \begin{pmatrix} q_1 - b \\ \vdots \\ q_K - b \end{pmatrix}.
# $$ (paper-8)
#
# Each row now has one unknown. Divide:
#
# $$
# \theta_i = \frac{q_i - b}{1 - t - b}
# = \frac{1}{1 - \frac{K}{K-1}\,t}\; q_i - \frac{\frac{t}{K-1}}{1 - \frac{K}{K-1}\,t}.
# $$ (paper-9)
#
# *Key to the paper's letters:* $\theta_i$ is its $P(X = x_i \mid C)$, the true share, and $q_i$ its
# $P(X' = x_i \mid C)$, the recorded one. $K$ is $\lvert\mathcal X\rvert$, the number of values, and $b$ is
# $t / (\lvert\mathcal X\rvert - 1)$.
#
# SymPy, an algebra library, can follow these steps with symbols in place of numbers. We take four
# values, and write the last share as one minus the rest.


# %%
def shares_summing_to_one(letter, size):
    free = sp.symbols(f"{letter}1:{size}")
    return sp.Matrix([*free, 1 - sum(free)])


K, t = 4, sp.Symbol("t")
b, ones = t / (K - 1), sp.ones(K, 1)
theta, q = shares_summing_to_one("theta", K), shares_summing_to_one("q", K)
M = sp.Matrix(K, K, lambda j, i: 1 - t if i == j else b)

# %%
kept_or_replaced = (1 - t) * theta + b * (ones - theta)
how = "in SymPy, each row is the share kept plus the share that arrives from other values"
checks.equation(7, how, M * theta, kept_or_replaced)
how = "in SymPy, taking $b$ from each row of Eq. 7 leaves the diagonal system"
checks.equation(8, how, (M * theta - b * ones).expand(), ((1 - t - b) * theta).expand())

# %%
eq9 = (q - b * ones) / (1 - K * b)
how = "it equals SymPy's own solution of Eq. 7"
checks.equation(9, how, (M.inv(method="DM") @ q - eq9).applyfunc(sp.factor), 0)

# %% [markdown]
# Try it with numbers. With three values and $t = 0.4$, suppose that the recorded shares are 0.48,
# 0.28 and 0.24.


# %%
def solve_uniform(shares, level):
    """Eq. 9, as the library computes it."""
    return noise.Uniform(level).channel(np.shape(shares)[-1]).inverse(np.asarray(shares))


example, level = np.array([0.48, 0.28, 0.24]), 0.4
by_hand = (example - level / 2) / (1 - level - level / 2)
how = "the library agrees with an example worked by hand"
checks.equation(9, how, solve_uniform(example, level), by_hand)

# %%
say(f"""Noise alone gives every value a share of $b = {level / 2:g}$, so take that away. What is left
has been shrunk by the factor $1 - t - b = {1 - 1.5 * level:.1f}$, so stretch it back. The true
shares are {by_hand[0]:.1f}, {by_hand[1]:.1f} and {by_hand[2]:.1f}. They sum to one, and that
is no accident: taking away $K$ shares of $b$ leaves $1 - Kb$, the very number that we divide by.""")

# %% tags=["hide-input"]
checks.claim(
    "Section 3.1",
    "The solution in Eq. 9 sums to one.",
    "SymPy reduces the sum to 1, for any level and any recorded shares of four values.",
    holds=sp.cancel(sum(eq9)) == 1,
)

# %% [markdown]
# ## A picture of what noise does
#
# A distribution over three values is a point in a triangle, called the *simplex*. A corner is
# certainty, and the centre gives each value a third. Uniform noise pulls every point towards the
# centre, by the factor
#
# $$
# \lambda = 1 - t - b = 1 - \frac{K}{K - 1}\,t,
# $$
#
# which we call the *signal*: it is how much of a difference between two distributions survives.

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 4, figsize=(7.9, 2.4))
for ax, level, name in zip(axes, [0.2, 0.5, 2 / 3, 1], ["0.2", "0.5", "2/3", "1"]):
    channel = noise.Uniform(level).channel(3)
    diagrams.simplex(fevers, channel.matrix, ax)
    for (illness, row), marker in zip(truth.iterrows(), "os^"):
        path = diagrams.to_plane([row, channel(row.to_numpy())])
        ax.plot(*path, color="#999999", linewidth=0.8)
        ax.plot(*path[:, 0], marker, color="#333333", markerfacecolor="white", label=illness)
        ax.plot(*path[:, 1], marker, color="#D55E00")
    ax.set_title(f"$t$ = {name},  $\\lambda$ = {1 - 1.5 * level:z.2g}", size=10)
fig.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
show(
    fig,
    "simplex",
    caption="Noise shrinks the triangle of all distributions to the shaded one. Hollow marks are "
    "the three illnesses' true fever shares, and filled marks the recorded ones. Eq. 9 stretches "
    "the shaded triangle back to full size.",
    alt="Four triangles. The shaded triangle inside shrinks as noise grows, becomes a point at "
    "two thirds, and reappears upside down at noise level one.",
)

# %% [markdown]
# At $t = 1 - 1/K$ the triangle collapses to a point. All illnesses then leave the same records, and
# nothing can tell them apart. A matrix that cannot be undone is called *singular*, so we call this
# the **singular level**. Beyond it the triangle grows again, upside down. A thermometer that is
# *always* wrong is informative, since it tells you one fever that the patient does not have.
#
# The paper adds a rule of thumb. While a record is more often right than wrong, each diagonal entry
# of the matrix outweighs the rest of its row. Such a matrix is called *strictly diagonally dominant*,
# and it is never singular. Its solution may still hold a negative share, and then it is not
# *feasible*.

# %% tags=["hide-input"]
sizes = range(2, 8)
blind = clinic().record("fever", noise.Uniform(2 / 3).matrix(3))
ranks = [np.linalg.matrix_rank(noise.Uniform(1 - 1 / k).matrix(k), tol=1e-9) for k in sizes]
checks.claim(
    "Section 3.1",
    "At $t = 1 - 1/K$ the record is independent of the truth and Eq. 7 is singular. On either "
    "side of that level the solution is unique.",
    "There the matrix has rank one for 2 to 7 values, and enumeration finds no dependence. For "
    "four values, SymPy finds no other level at which the determinant is zero.",
    holds={
        "independent": blind.dependence("fever", "fever'") < 1e-12,
        "singular": set(ranks) == {1},
        "unique elsewhere": list(sp.roots(M.det("berkowitz"), t)) == [1 - sp.Rational(1, K)],
    },
)
mild = [noise.Uniform(level).matrix(k) for k in sizes for level in (0, 0.2, 0.4, 0.499)]
checks.claim(
    "Section 3.1",
    "For $t < 0.5$ the matrix is strictly diagonally dominant, so Eq. 7 has one solution, though "
    "perhaps not a feasible one.",
    "For 2 to 7 values and levels up to 0.499, each diagonal entry outweighs the rest of its row. "
    "Recorded shares of 0.9 and 0.1 at $t = 0.2$ solve to a share of "
    f"{solve_uniform([0.9, 0.1], 0.2).min():.2f}.",
    holds={
        "dominant": [(2 * np.diag(m) > m.sum(axis=1)).all() for m in mild],
        "not always feasible": solve_uniform([0.9, 0.1], 0.2).min() < 0,
    },
)

# %% [markdown]
# The singular level is more than a curiosity, because the paper's own experiments run into it.

# %% tags=["hide-input"]
features, labels = load_nursery()
stuck, counts = {}, features.nunique()
for level in np.arange(21) / 20:
    for name, size in counts.items():
        if np.linalg.matrix_rank(noise.Uniform(level).matrix(size), tol=1e-9) < size:
            stuck.setdefault(level, []).append(name)
blurred = noise.corrupt(features[["finance"]], 0.5, random_state=0)
report = LeewayClassifier(0.5, method="paper").fit(blurred, labels).report_
checks.erratum(
    "Sections 3.1 and 4.1",
    "An omission. The paper notes the singular level, but its fallback, the closest fit, cannot "
    "choose there, since every table fits equally well. Its own grid of levels lands on it in "
    "Nursery: "
    + "; ".join(f"$t = {level:g}$ for `{'`, `'.join(names)}`" for level, names in stuck.items())
    + ". Rounding can hide this from a linear solver, so the library tests the rank, returns the "
    "uniform table and reports the column as unidentifiable.",
    confirmed=len(stuck) == 3 and report.loc["finance", "status"] == "unidentifiable",
)

# %% [markdown]
# ## When is the solution a distribution?
#
# Eq. {eq}`paper-9` will stretch any point, but only those in the shaded triangle land inside the
# large one. The others get a negative share. The paper calls a solution *feasible* if
# $0 \le \theta_i \le 1$ for every $i$. Multiply that through by $\lambda$, remembering that a
# negative $\lambda$ turns the inequalities round:
#
# $$
# \begin{cases}
# q_i \ge \frac{t}{K-1} & \text{(a)} \\ q_i \le 1 - t & \text{(b)} \\ 0 \le t < 1 - \frac1K & \text{(c)}
# \end{cases}
# \qquad\text{or}\qquad
# \begin{cases}
# q_i \le \frac{t}{K-1} & \text{(d)} \\ q_i \ge 1 - t & \text{(e)} \\ 1 - \frac1K < t \le 1 & \text{(f)}
# \end{cases}
# $$ (paper-10)
#
# In words: every recorded share must lie between what a value gets if it never occurs, $t/(K-1)$,
# and what it gets if it always does, $1 - t$. Our referee for this section is NumPy's general linear
# solver, which knows none of these formulas.


# %% tags=["hide-input"]
def referee(shares, level):
    """Solve Eq. 7 as any other linear system."""
    same = np.eye(len(shares), dtype=bool)
    return np.linalg.solve(np.where(same, 1 - level, level / (len(shares) - 1)), shares)


def feasible(shares, level):
    solution = referee(shares, level)
    return bool(solution.min() >= -1e-11 and solution.max() <= 1 + 1e-11)


def eq10(q, t):
    b, singular = t / (len(q) - 1), 1 - 1 / len(q)
    return all((b <= q) & (q <= 1 - t)) if t < singular else all((1 - t <= q) & (q <= b))


problems = [rng.dirichlet(np.full(size, 8)) for size in rng.integers(2, 7, cases)]
trials = [(shares, level) for shares in problems for level in rng.random(3)]
how = "the conditions agree with a general solver on random shares and levels"
checks.equation(10, how, [eq10(*x) for x in trials], [feasible(*x) for x in trials])

# %% [markdown]
# Each condition must hold for every value, so only the smallest or the largest share matters.
# Solved for $t$, conditions (a) and (d), which keep the solution from going below zero, are
#
# $$
# t \le (K - 1) \min_i q_i,
# $$ (paper-11)
#
# $$
# t \ge (K - 1) \max_i q_i,
# $$ (paper-12)
#
# and (b) and (e), which keep it from going above one, are
#
# $$
# t \le 1 - \max_i q_i,
# $$ (paper-13)
#
# $$
# t \ge 1 - \min_i q_i.
# $$ (paper-14)

# %% tags=["hide-input"]
crossings = [sp.solve(eq9[0] - edge, t, simplify=False)[0] for edge in (0, 1)]
how = "SymPy finds the levels at which Eq. 9 reaches 0 and 1"
checks.equation((11, 12, 13, 14), how, crossings, [(K - 1) * q[0], 1 - q[0]])

# %% [markdown]
# A bound is only as good as its edge, so we step just inside each one, where its condition must
# hold, and just outside, where it must fail.

# %% tags=["hide-input"]
bounds = {  # the bound, which way is inside, and what it should guarantee
    11: (lambda q: (len(q) - 1) * q.min(), -1, lambda theta: theta.min() >= 0),
    12: (lambda q: (len(q) - 1) * q.max(), +1, lambda theta: theta.min() >= 0),
    13: (lambda q: 1 - q.max(), -1, lambda theta: theta.max() <= 1),
    14: (lambda q: 1 - q.min(), +1, lambda theta: theta.max() <= 1),
}
sides = [
    [holds(referee(s, bound(s) + d * inward)) for d in (1e-8, -1e-8)]
    for bound, inward, holds in bounds.values()
    for s in problems
]
how = "a general solver's answer meets the condition just inside each bound, and not just outside"
checks.equation(tuple(bounds), how, sides, [[True, False]] * len(sides))

# %% [markdown]
# Put together, they leave a range of low noise levels and, sometimes, a range of high ones:
#
# $$
# \begin{gathered}
# 0 \le t < \min\Bigl\{(K - 1) \min_i q_i,\; 1 - \max_i q_i\Bigr\} \quad\text{or} \\
# \max\Bigl\{(K - 1) \max_i q_i,\; 1 - \min_i q_i\Bigr\} < t \le 1 .
# \end{gathered}
# $$ (paper-15)
#
# *Key to the paper's letters,* from Eq. 10 on: $q_i$ is its $P(X' = x_i \mid C)$, and $K$ is
# $\lvert\mathcal X\rvert$.

# %% tags=["hide-input"]
edges = [paper.feasible_levels(shares) for shares in problems]
sides = [
    [feasible(shares, level) for level in (low - 1e-8, low + 1e-8, high - 1e-8, high + 1e-8)]
    for shares, (low, high) in zip(problems, edges)
]
how = "a general solver's answer is feasible just inside the library's bounds, and not just outside"
checks.equation(15, how, sides, [[True, False, False, True]] * cases)

# %%
low, high = paper.feasible_levels(example)
say(f"""Take our example again. Its rarest reading has a share of {example.min():g}. Noise alone would
give it $t / 2$, so $t$ can be at most {low:g}: any more, and we would have seen that reading more
often than we did.""")

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(7.2, 3.4))
for levels in (np.linspace(0, 0.66, 133), np.linspace(0.675, 1, 66)):
    curves = np.array([solve_uniform(example, level) for level in levels]).T
    for curve, fever, colour, line in zip(curves, fevers, ["C0", "C1", "C2"], ["-", "--", "-."]):
        ax.plot(levels, curve, line, color=colour, label=fever if levels[0] == 0 else None)
for span in ((0, low), (high, 1)):
    ax.fill_between(span, 0, 1, color="#cfe3f1", alpha=0.6, linewidth=0)
ax.hlines([0, 1], 0, 1, color="#666666", linewidth=0.8)
ax.axvline(2 / 3, color="#666666", linestyle=":", linewidth=1)
ax.text(2 / 3, 1.55, "singular", ha="center", size=9)
ax.text(low / 2, 0.9, "feasible", ha="center", size=9)
ax.set(xlim=(0, 1), ylim=(-0.5, 1.5), xlabel="Noise level $t$", ylabel="Solution of Eq. 9")
ax.legend(loc="upper left", ncols=3)
show(
    fig,
    "feasible",
    caption="The recorded shares of our example, corrected as if the noise level were $t$. The "
    f"solution is feasible up to $t = {low:.2f}$ and again from $t = {high:.2f}$ (shaded). In "
    "between, at least one share is negative.",
    alt="Three curves fan out as the noise level rises, shoot off to infinity at two thirds, and "
    "return from the other side. Shading marks where all three lie between zero and one.",
)

# %% [markdown]
# Notice that feasibility ends when a curve touches zero, before any reaches one. It must: shares
# that sum to one cannot exceed one unless another is negative.

# %% tags=["hide-input"]
first_terms = [[bounds[11][0](shares), bounds[12][0](shares)] for shares in problems]
checks.erratum(
    "Eq. 15",
    "Harmless. The bounds are right, but the second term of the min and of the max never decides, "
    "and the strict inequalities leave out end points that are feasible (unless the shares are "
    "uniform, when both fall on the singular level).",
    confirmed=np.allclose(edges, first_terms)
    and all(feasible(shares, level) for shares, pair in zip(problems, edges) for level in pair),
)

# %% [markdown]
# ## When it is not: the nearest distribution
#
# With the right $t$ and endless data, $q$ always lies in the shaded triangle. But we count $q$ from
# a sample, and a sample can stray outside. The paper then settles for the distribution whose noisy
# image comes closest to what was counted. This is the **optimization of section 3.1**:
#
# $$
# \min_{\theta}\; \sum_{j=1}^{K} \Bigl(\sum_{i=1}^{K} p_{ji}\,\theta_i - q_j\Bigr)^2
# \quad\text{subject to}\quad 0 \le \theta_i \le 1, \quad \sum_{i=1}^{K} \theta_i = 1 .
# $$
#
# Uniform noise shrinks all distances alike, so there the answer is simply the point of the triangle
# nearest to Eq. {eq}`paper-9`: its *projection*. Let us draw many samples of flu patients, correct
# each one, and project it.

# %%
channel = noise.Uniform(noise_level).channel(3)
samples = rng.multinomial(patients, noise.Uniform(noise_level).matrix(3) @ flu, 150) / patients
stretched = channel.inverse(samples)
repaired = paper.project(stretched)
outside = stretched.min(axis=1) < -1e-9

# %% tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, figsize=(7.6, 4.1))
diagrams.simplex(fevers, channel.matrix, left)
diagrams.simplex(fevers, ax=right)
for before, after in zip(stretched[outside], repaired[outside]):
    right.plot(*diagrams.to_plane([before, after]), color="#D55E00", linewidth=0.5, alpha=0.5)
for ax, points, centre in ((left, samples, channel(flu)), (right, stretched, flu)):
    ax.plot(*diagrams.to_plane(points[~outside]), "o", markersize=3, label="feasible")
    ax.plot(*diagrams.to_plane(points[outside]), "x", markersize=4, label="not feasible")
    ax.plot(*diagrams.to_plane(centre), "*", color="black", markersize=11, label="endless data")
    x, height = diagrams.to_plane(np.vstack([stretched, np.eye(3)]))
    ax.set(xlim=(x.min() - 0.1, x.max() + 0.1), ylim=(height.min() - 0.1, height.max() + 0.1))
    ax.texts[2].set(zorder=5, bbox={"color": "white", "pad": 1, "alpha": 0.85})
left.set_title("Recorded shares")
right.set_title("After Eq. 9, and the way back")
fig.legend(*right.get_legend_handles_labels(), loc="outside lower center", ncols=3)
show(
    fig,
    "projection",
    finding="Stretching the triangle stretches the sampling error too.",
    caption=f"Each mark is one of "
    f"{len(samples)} samples of {patients:,} flu patients at $t = {noise_level:g}$. Of these, "
    f"{outside.mean():.0%} are not feasible; a line leads from each to the nearest distribution.",
    alt="On the left, a tight cloud of samples near a corner of the shaded triangle. On the right, "
    "the same cloud enlarged, with lines from the points outside the triangle to its edge.",
)

# %% tags=["hide-input"]
error = [np.linalg.norm(points - flu, axis=1) for points in (stretched, repaired)]
checks.finding(
    f"The projection never moves a sample further from the truth. On average it takes the "
    f"distance from {error[0].mean():.3f} to {error[1].mean():.3f}.",
    holds=[(error[1] <= error[0] + 1e-12).all(), repaired.min() >= 0],
)

# %% [markdown]
# For other matrices the nearest point is no longer the answer, and the library solves the problem as
# stated. We hold both routes against a general-purpose optimizer, on shares that mostly have no
# feasible solution.


# %% tags=["hide-input"]
def optimizer(matrix, shares):
    """Hand the problem, as written, to SciPy."""
    size, total = len(shares), {"type": "eq", "fun": lambda theta: theta.sum() - 1}
    return minimize(
        lambda theta: np.sum((matrix @ theta - shares) ** 2),
        np.full(size, 1 / size),
        bounds=[(0, 1)] * size,
        constraints=total,
        tol=1e-14,
    ).x


# %% tags=["hide-input"]
odd = np.array([[0.15, 0.50, 0.35], [0.45, 0.05, 0.50], [0.10, 0.15, 0.75], [0.90, 0.09, 0.01]])
rows, classes = np.tile([[0], [1], [2]], (len(odd), 1)), np.repeat(range(len(odd)), 3)
got, expected = [], []
for mistakes in (noise.Uniform(0.4), noise.Uniform(0.9), noise.Matrix(thermometer)):
    model = LeewayClassifier(mistakes, method="paper", alpha=0).fit(rows, classes, odd.ravel())
    got.append(model.conditional(0))
    expected.append([optimizer(mistakes.matrix(3), shares) for shares in odd])
how = "the library matches SciPy's general optimizer, for uniform and asymmetric noise"
checks.equation("opt-3.1", how, got, expected, atol=1e-5)

# %% [markdown]
# It is tempting to skip all this, set negative shares to zero and rescale the rest. Here is how the
# shortcuts fare with our low-reading thermometer. The squared error is the sum that the paper
# minimizes.

# %%
say(f"The recorded shares are {odd[0, 0]:.2f}, {odd[0, 1]:.2f} and {odd[0, 2]:.2f}.")

# %% tags=["hide-input"]
linear = np.linalg.solve(thermometer, odd[0])
answers = {
    "Linear solution": linear,
    "Clipped and rescaled": np.maximum(linear, 0) / np.maximum(linear, 0).sum(),
    "Projected": paper.project(linear),
    "The paper's optimum": paper.least_squares(thermometer, odd[0]),
}
answers = pd.DataFrame(answers, fevers).T
misfit = ((answers @ thermometer.T - odd[0]) ** 2).sum(axis=1)
table(answers.assign(**{"squared error": misfit}), digits=4)
checks.finding(
    "Under uniform noise the paper's optimum is the projection of Eq. 9. For this asymmetric "
    "matrix it fits better than projecting does, and better than clipping.",
    holds=np.allclose(paper.project(solve_uniform(odd, 0.4)), expected[0], atol=1e-5)
    and misfit.iloc[3] < misfit.iloc[1:3].min() - 1e-6,
)

# %% [markdown]
# All three repairs share a weakness: they end on the edge of the triangle, where some share is
# exactly zero. In a product of probabilities, one zero overrules all other evidence. The
# experiments therefore smooth the recovered tables, and the library's default is
# [an estimator that stays inside](better_estimator.ipynb).
#
# ## Try it
#
# Move close to the singular level, and watch the cloud of samples burst out of the triangle:
#
# ```bash
# leeway run sec3_1 -p noise_level=0.62 --out nearly-singular
# ```
#
# We now have clean tables. What if the *next* patient is measured with a bad thermometer too? That
# is [Figure 2](fig2_test_noise.ipynb).
