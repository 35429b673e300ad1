# %% [markdown]
# # Section 3.2: Noisy labels
#
# This time the [clinic's](sec2_problem.ipynb) thermometer is perfect, but its doctor is not. Some
# files marked "flu" belong to patients who had a cold. Can we still learn what flu looks like?
#
# Each pile of files is a blend of the true illnesses, and **a linear system unblends them** (Eqs. 17
# to 33). The algebra mirrors [section 3.1](sec3_1_feature_noise.ipynb), with one trap: the matrix
# that it needs is not the one that says how often the doctor errs.

# %% tags=["parameters"]
noise_level: float = 0.3  # Share of Nursery's labels that are flipped [0, 0.75]
column: str = "health"  # Feature to recover [parents, has_nurs, form, children, housing, finance, social, health]
cases: int = 300  # Random problems on which each formula is tested [20, 100000]
seed: int = 0  # Seed for the random problems [0, 1000000]

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import sympy as sp
from scipy.optimize import minimize

from leeway import LeewayClassifier, checks, noise
from leeway.channel import compatibility
from leeway.companion.page import say, show, table
from leeway.companion.rerun import at_book_settings
from leeway.datasets import load_nursery
from leeway.joint import Joint, clinic
from leeway.solvers import paper

rng = np.random.default_rng(seed)
illnesses = ["allergy", "cold", "flu"]
at_book_settings("sec3_2_class_noise", globals())

# %% [markdown]
# ## Who is in each pile?
#
# Here is how the doctor labels each illness. Each column is a true illness and sums to one. We call
# this the *flip matrix*, $P(C' \mid C)$, where $C$ is the true class and $C'$ the recorded one.

# %%
flips = np.array([[0.8, 0.1, 0.0], [0.1, 0.7, 0.2], [0.1, 0.2, 0.8]])
marked, truly = [f"marked {c}" for c in illnesses], [f"truly {c}" for c in illnesses]
table(pd.DataFrame(flips, marked, truly), digits=1)

# %% [markdown]
# Now send a thousand patients through the door, remembering that allergies are common and flu is
# rare.

# %%
world = clinic().record("illness", flips)
prior, truth = world.p("illness").to_numpy(), world.p("fever", given="illness")
files = pd.DataFrame(1000 * flips * prior, marked, truly)
pile = files.loc["marked flu"]
table(files.assign(total=files.sum(axis=1)), digits=0)

# %%
say(f"""The doctor recognizes {flips[2, 2]:.0%} of flu cases. And yet of the {pile.sum():.0f} files
marked flu, only {pile.iloc[2]:.0f} are flu: {pile.iloc[2] / pile.sum():.0%}. Small shares of the
common illnesses have swamped the rare one.

Divide each *row* by its total, and you have the make-up of each pile, $P(C \\mid C')$. The paper
calls this the *compatibility matrix*.""")

# %%
blend = compatibility(flips, prior)
what = "the library's compatibility matrix is $P(C \\mid C')$ in the full joint distribution"
checks.identity(what, blend, world.p("illness", given="illness'"))
table(pd.DataFrame(blend, marked, truly))

# %% [markdown]
# The two matrices describe the same doctor, and are easy to confuse:
#
# | | Flip matrix | Compatibility matrix |
# |---|---|---|
# | Answers | Given the illness, what gets written? | Given what is written, what is the illness? |
# | Is | $P(C' \mid C)$ | $P(C \mid C')$ |
# | Sums to one along | columns | rows |
# | Depends on | the doctor | the doctor *and* how common each illness is |
# | In the library | `noise.Matrix`, or a number | `noise.Compatibility` |
#
# ## Unblending the piles
#
# A patient's fever depends on the true illness, and not on what the doctor wrote
# ([Figure 1b](fig1_structures.ipynb)). So the fevers $X$ in a pile are those of the $S$ true illnesses
# $c_1, \dots, c_S$, weighted by the pile's make-up:
#
# $$
# P(X \mid C') = \sum_{j} P(X \mid C = c_j)\, P(C = c_j \mid C').
# $$ (paper-17)

# %% tags=["hide-input"]
terms = " + ".join(rf"{w:g} \times {p:g}" for w, p in zip(blend[2].round(3), truth["high"]))
say(f"""For example, the share of high fevers in the flu pile is
${terms} = {blend[2] @ truth["high"]:.2f}$, where true flu has {truth.loc["flu", "high"]:g}.""")

# %% [markdown]
# There is one such equation for each of the $S$ piles:
#
# $$
# P(X \mid C' = c_i) = \sum_{j=1}^{S} P(X \mid C = c_j)\, P(C = c_j \mid C' = c_i).
# $$ (paper-18)

# %%
recorded = world.p("fever", given="illness'")
how = "blending the true tables gives the piles' tables in a full joint distribution"
checks.equation((17, 18), how, blend @ truth.to_numpy(), recorded)

# %% [markdown]
# In section 3.1 we fixed a class and ran over the values. Now we fix one *value* $x$, such as a high
# fever, and run over the classes. Let $\theta_j = P(X = x \mid C = c_j)$ and
# $q_i = P(X = x \mid C' = c_i)$. Unlike before, neither list need sum to one. The equations stack
# into
#
# $$
# \begin{pmatrix}
# P(C = c_1 \mid C' = c_1) & \cdots & P(C = c_S \mid C' = c_1) \\
# \vdots & \ddots & \vdots \\
# P(C = c_1 \mid C' = c_S) & \cdots & P(C = c_S \mid C' = c_S)
# \end{pmatrix}
# \begin{pmatrix} \theta_1 \\ \vdots \\ \theta_S \end{pmatrix}
# = \begin{pmatrix} q_1 \\ \vdots \\ q_S \end{pmatrix},
# $$ (paper-19)
#
# or, with $p_{ij} = P(C = c_j \mid C' = c_i)$ for the entries of the compatibility matrix,
#
# $$
# \begin{pmatrix}
# p_{11} & \cdots & p_{1S} \\ \vdots & \ddots & \vdots \\ p_{S1} & \cdots & p_{SS}
# \end{pmatrix}
# \begin{pmatrix} \theta_1 \\ \vdots \\ \theta_S \end{pmatrix}
# = \begin{pmatrix} q_1 \\ \vdots \\ q_S \end{pmatrix}.
# $$ (paper-20)
#
# We solve it on *endless data*, the exact shares with no smoothing, so that any error would be the
# method's own.

# %%
endless = world.data("fever", "illness'")
piles = noise.Compatibility(pd.DataFrame(blend, illnesses, illnesses))
model = LeewayClassifier(label_noise=piles, method="paper", alpha=0)
recovered = model.fit(*endless).conditional("fever")
how = "solving the system returns the true table, with asymmetric flips and unequal priors"
checks.equation((19, 20), how, recovered, truth)
table(pd.concat({"recorded": recorded, "recovered": recovered}, axis=1, names=[None, None]), 2)

# %% [markdown]
# ## A missing step
#
# We used the true prior to build that matrix. But the prior is one of the things that wrong labels
# hide. If you have audited some files from each pile, you have the compatibility matrix directly.
# If you know only the flips, a step is missing, and section 3.1 supplies it: the label is just one
# more noisy variable.
#
# 1. Solve Eq. {eq}`paper-5` for the prior, from the flip matrix and the sizes of the piles.
# 2. Turn the flip matrix into the compatibility matrix by Bayes' rule, as we did above.
# 3. Solve Eq. {eq}`paper-20`.
#
# The library does this whenever `label_noise` describes flips.

# %%
doctor = noise.Matrix(pd.DataFrame(flips, illnesses, illnesses))
model = LeewayClassifier(label_noise=doctor, method="paper", alpha=0).fit(*endless)
how = "given only the flip matrix, the library recovers the prior and then the true table"
found = np.vstack([model.class_prior_, model.conditional("fever")])
checks.equation(20, how, found, np.vstack([prior, truth]))

# %% tags=["hide-input"]
piles = world.p("illness'").to_numpy()
checks.erratum(
    "Section 3.2",
    "An omission. The classifier needs the true prior $P(C)$, and the paper does not say how to "
    f"get it. The recorded one will not do: in our clinic it puts flu at {piles[2]:.0%}, against a "
    f"true {prior[2]:.0%}. The true one is the recorded one times the compatibility matrix or, from a flip "
    "matrix, the solution of Eq. 5.",
    confirmed=[
        not np.allclose(piles, prior),
        np.allclose(piles @ blend, prior),
        np.allclose(np.linalg.solve(flips, piles), prior),
    ],
)

# %% [markdown]
# ## Uniform blends, solved by hand
#
# The paper's example is a pile in which a share $1 - t$ of the files is right, and the rest is split
# evenly among the other classes:
#
# $$
# P(C = c_j \mid C' = c_i) = \begin{cases} 1 - t & \text{if } i = j, \\[2pt]
# \dfrac{t}{S - 1} & \text{if } i \ne j. \end{cases}
# $$ (paper-21)
#
# To make a world where this holds, we must work backwards: draw the label first, and the illness
# from it. Then we can read off its flips and its prior, and see whether they lead back.

# %%
even = np.where(np.eye(3), 1 - 0.3, 0.3 / 2)
backwards = Joint().add("label", illnesses, [0.6, 0.3, 0.1])
backwards = backwards.add("illness", illnesses, even, "label")
its_flips = backwards.p("label", given="illness").to_numpy().T
how = "in a world built to obey it, the library gets it back from the flips and the prior"
checks.equation(21, how, compatibility(its_flips, backwards.p("illness").to_numpy()), even)
table(pd.DataFrame(its_flips, marked, truly))

# %% [markdown]
# Those are the flips that give uniform piles at $t = 0.3$, and they are far from uniform. We will
# come back to that. First the algebra. With $b = t / (S - 1)$, the system is
#
# $$
# \begin{pmatrix}
# 1 - t & b & \cdots & b \\ b & 1 - t & \cdots & b \\
# \vdots & \vdots & \ddots & \vdots \\ b & b & \cdots & 1 - t
# \end{pmatrix}
# \begin{pmatrix} \theta_1 \\ \theta_2 \\ \vdots \\ \theta_S \end{pmatrix}
# = \begin{pmatrix} q_1 \\ q_2 \\ \vdots \\ q_S \end{pmatrix}.
# $$ (paper-22)
#
# Last time we used the fact that the $\theta$ sum to one. Now they do not, but we can find their sum.
# Each column of this matrix sums to one, so adding all the rows gives
# $\sum_j \theta_j = \sum_i q_i$. Call that total $s$, and subtract $b\,s$ from every row:
#
# $$
# \begin{pmatrix}
# 1 - t - b & & \\ & \ddots & \\ & & 1 - t - b
# \end{pmatrix}
# \begin{pmatrix} \theta_1 \\ \vdots \\ \theta_S \end{pmatrix}
# = \begin{pmatrix} q_1 - b\,s \\ \vdots \\ q_S - b\,s \end{pmatrix},
# \qquad s = \sum_{k=1}^{S} q_k .
# $$ (paper-23)
#
# Divide, and we have Eq. {eq}`paper-9` again, with $s$ in place of one:
#
# $$
# \theta_j = \frac{q_j - b\,s}{1 - t - b}
# = \frac{1}{1 - \frac{S}{S-1}\,t}\; q_j - \frac{\frac{t}{S-1}}{1 - \frac{S}{S-1}\,t}\; s .
# $$ (paper-24)
#
# *Key to the paper's letters:* $\theta_j$ is its $P(X \mid C = c_j)$, and $q_j$ its $P(X \mid C' = c_j)$. $S$ is
# $\lvert\mathcal S\rvert$, the number of classes, $b$ is $t / (\lvert\mathcal S\rvert - 1)$, and $s$ is
# $\sum_k P(X \mid C' = c_k)$.
#
# SymPy follows the steps for four classes.

# %%
S, t = 4, sp.Symbol("t")
b, ones = t / (S - 1), sp.ones(S, 1)
theta, q = sp.Matrix(sp.symbols("theta1:5")), sp.Matrix(sp.symbols("q1:5"))
M = sp.Matrix(S, S, lambda i, j: 1 - t if i == j else b)
own_and_others = (1 - t) * theta + b * (sum(theta) * ones - theta)
how = "in SymPy, each row is the pile's own class plus an even share of the others"
checks.equation(22, how, (M * theta).expand(), own_and_others.expand())

# %%
reduced = M * theta - b * sum(M * theta) * ones
how = "in SymPy, taking $b$ times the sum of the rows from each row leaves the diagonal system"
checks.equation(23, how, reduced.expand(), ((1 - t - b) * theta).expand())
eq24 = (q - b * sum(q) * ones) / (1 - S * b)
how = "it equals SymPy's own solution of Eq. 22"
checks.equation(24, how, (M.inv(method="DM") @ q - eq24).applyfunc(sp.factor), 0)

# %% [markdown]
# Now with numbers, in the world that we built backwards. The library has no special case for this
# matrix, so its general solver makes another good witness.

# %%
backwards = backwards.add("fever", truth.columns, truth, given="illness")
shares = backwards.p("fever", given="label")
high = shares["high"]
by_eq24 = (shares - 0.3 / 2 * shares.sum()) / (1 - 0.3 - 0.3 / 2)
model = LeewayClassifier(label_noise=noise.Compatibility(even), method="paper", alpha=0)
general = model.fit(*backwards.data("fever", "label")).conditional("fever")
how = "where Eq. 21 holds, the formula and the library both return the true table"
checks.equation(24, how, [by_eq24, general], [truth, truth])

# %%
say(f"""The three piles show high fevers at {high.iloc[0]:.3f}, {high.iloc[1]:.3f} and
{high.iloc[2]:.3f}, so $s = {high.sum():.1f}$. For flu, Eq. 24 gives
$({high["flu"]:.3f} - {even[0, 1]:g} \\times {high.sum():.1f}) / {even[0, 0] - even[0, 1]:.2f}
= {by_eq24.loc["flu", "high"]:.1f}$, which is the true share.""")

# %% tags=["hide-input"]
other_value = eq24.subs(dict(zip(q, ones - q)), simultaneous=True)
checks.claim(
    "Section 3.2",
    "For each class, the solutions in Eq. 24 sum to one over the feature's values.",
    "In SymPy, the solutions for a value and for all the other values together add up to 1 in "
    "each of four classes, at any level.",
    holds=(eq24 + other_value).applyfunc(sp.cancel) == ones,
)
blind = (
    Joint()
    .add("label", illnesses, prior)
    .add("illness", illnesses, noise.Uniform(2 / 3).matrix(3), "label")
)
ranks = [np.linalg.matrix_rank(noise.Uniform(1 - 1 / k).matrix(k), tol=1e-9) for k in range(2, 8)]
checks.claim(
    "Section 3.2",
    "At $t = 1 - 1/S$ the label is independent of the class and Eq. 22 is singular. On either "
    "side of that level the solution is unique.",
    "There the matrix has rank one for 2 to 7 classes, and enumeration finds no dependence. For "
    "four classes, SymPy finds no other level at which the determinant is zero.",
    holds={
        "independent": blind.dependence("label", "illness") < 1e-12,
        "singular": set(ranks) == {1},
        "unique elsewhere": list(sp.roots(M.det("berkowitz"), t)) == [1 - sp.Rational(1, S)],
    },
)
mild = [noise.Uniform(level).matrix(k) for k in range(2, 8) for level in (0, 0.2, 0.4, 0.499)]
lowest = np.linalg.solve(noise.Uniform(0.2).matrix(2), [0.9, 0.1]).min()
checks.claim(
    "Section 3.2",
    "For $t < 0.5$ the matrix is strictly diagonally dominant, so Eq. 22 has one solution, though "
    "perhaps not a feasible one.",
    "For 2 to 7 classes and levels up to 0.499, each diagonal entry outweighs the rest of its row. "
    f"Piles with shares of 0.9 and 0.1 at $t = 0.2$ solve to a share of {lowest:.2f}.",
    holds={
        "dominant": [(2 * np.diag(m) > m.sum(axis=1)).all() for m in mild],
        "not always feasible": lowest < 0,
    },
)

# %% [markdown]
# ## The trap: Eq. 21 does not describe flips
#
# Eq. {eq}`paper-21` looks just like Eq. {eq}`paper-6`, with the two sides of the bar exchanged. It
# is natural to flip labels uniformly, and then correct them by Eq. {eq}`paper-24`. Let us try that
# on Nursery, again with endless data.

# %% tags=["hide-input"]
X, y = load_nursery()
actual = pd.crosstab(y, X[column], normalize="index")
shares_of_class = y.value_counts(normalize=True, sort=False)
uniform = noise.Uniform(noise_level).matrix(len(actual))
nursery = Joint().add("class", actual.index, shares_of_class)
nursery = nursery.add(column, actual.columns, actual, given="class").record("class", uniform)

# %%
uncorrected = nursery.p(column, given="class'").to_numpy()
literal = np.linalg.solve(uniform, uncorrected)  # Eq. 24
model = LeewayClassifier(label_noise=noise_level, method="paper", alpha=0)
proper = model.fit(*nursery.data(column, "class'")).conditional(column)
checks.identity("by way of the prior, Nursery's table is recovered", proper, actual, atol=1e-6)

# %% tags=["hide-input"]
panels = {
    "Truth": actual,
    "Recorded": uncorrected,
    "Eq. 24, literally": literal,
    "Via the prior": proper,
}
fig, axes = plt.subplots(1, 4, figsize=(7.9, 3.1), sharey=True)
for ax, (title, values) in zip(axes, panels.items()):
    values = np.asarray(values)
    ax.imshow(np.abs(values - actual.to_numpy()), cmap="Oranges", vmin=0, vmax=1.2, aspect="auto")
    for (row, place), value in np.ndenumerate(values):
        ax.text(
            place, row, f"{value:z.2f}", ha="center", va="center", size=25 / max(3, values.shape[1])
        )
    ax.set_xticks(range(values.shape[1]), actual.columns, rotation=40, ha="right", size=9)
    ax.set_title(title, size=10)
axes[0].set_yticks(
    range(len(actual)), [f"{c} ({n:.2%})" for c, n in shares_of_class.items()], size=9
)
show(
    fig,
    "trap",
    finding="Reading the flip matrix as Eq. 21 fails the rare classes, whose piles consist mostly of strays.",
    caption=f"Nursery's table for `{column}` after {noise_level:.0%} of the labels are flipped "
    "uniformly, with no sampling error. Rows are classes, with their shares of the data, and "
    "columns are the feature's values. A darker cell is further from the truth.",
    alt="Four small tables. Two rows of the recorded table and of the literal correction are "
    "coloured as wrong; the table recovered by way of the prior equals the truth.",
)

# %% [markdown]
# For uniform flips, the two matrices coincide when all classes are equally common. Otherwise Eq. {eq}`paper-21` may
# describe something that cannot happen. If every pile holds at least a share $b$ of each class, then
# so does the whole archive: no class can be rarer than $b$.

# %% tags=["hide-input"]
limit = (len(actual) - 1) * shares_of_class.min()
needed = [
    np.linalg.solve(noise.Uniform(f * limit).matrix(len(actual)), shares_of_class)
    for f in (0.99, 1.01)
]
worst = np.abs(literal - actual.to_numpy()).max()
checks.erratum(
    "Eq. 21",
    "A trap, though the algebra is right. The paper rightly defines Eq. 21 as $P(C \\mid C')$, but "
    "calls it a noise model without warning that it depends on the prior. "
    "It needs every class to have a share of at least "
    f"$t / (S - 1)$, which Nursery fails above $t = {limit:.4f}$. Putting a flip matrix in its "
    f"place is wrong by up to {worst:.2f} in a probability even with endless data (`{column}`, "
    f"$t = {noise_level:g}$, in the rarest class).",
    confirmed=[
        needed[0].min() > 0,
        needed[1].min() < 0,
        worst > 0.5,
        np.abs(literal - actual).max(axis=1).idxmax() == shares_of_class.idxmin(),
    ],
)

# %% [markdown]
# ## When is the solution feasible?
#
# Back to a world where Eq. {eq}`paper-21` holds. The argument is that of section 3.1 with $s$
# carried along, and on a first reading you can skip to its result, Eq. {eq}`paper-33`.
#
# Each $\theta_j$ must lie between zero and one. Multiplying through by the denominator of
# Eq. {eq}`paper-24`, whose sign changes at $1 - 1/S$, gives
#
# $$
# \begin{cases}
# q_i \ge \frac{t}{S-1}\,s & \text{(a)} \\ q_i \le 1 + \frac{s - S}{S-1}\,t & \text{(b)} \\
# 0 \le t < 1 - \frac1S & \text{(c)}
# \end{cases}
# \qquad\text{or}\qquad
# \begin{cases}
# q_i \le \frac{t}{S-1}\,s & \text{(d)} \\ q_i \ge 1 + \frac{s - S}{S-1}\,t & \text{(e)} \\
# 1 - \frac1S < t \le 1 & \text{(f)}
# \end{cases}
# $$ (paper-25)
#
# As before, the referee is NumPy's general solver.


# %% tags=["hide-input"]
def referee(shares, level):
    """Solve Eq. 22 as any other linear system."""
    same = np.eye(len(shares), dtype=bool)
    return np.linalg.solve(np.where(same, 1 - level, level / (len(shares) - 1)), shares)


def feasible(shares, level):
    solution = referee(shares, level)
    return bool(solution.min() >= -1e-11 and solution.max() <= 1 + 1e-11)


def limits(q, t):
    """The right-hand sides of conditions (a) and (b)."""
    return t / (len(q) - 1) * q.sum(), 1 + (q.sum() - len(q)) / (len(q) - 1) * t


def eq25(q, t):
    a, b = limits(q, t)
    return all((a <= q) & (q <= b)) if t < 1 - 1 / len(q) else all((b <= q) & (q <= a))


problems = [rng.beta(4, 4, size) for size in rng.integers(2, 7, cases)]
trials = [(shares, level) for shares in problems for level in rng.random(3)]
how = "the conditions agree with a general solver on random shares and levels"
checks.equation(25, how, [eq25(*x) for x in trials], [feasible(*x) for x in trials])

# %% [markdown]
# Conditions (a) and (d) keep the solution from going below zero. Solved for $t$, they are
#
# $$
# t \le \frac{(S - 1) \min_i q_i}{s},
# $$ (paper-26)
#
# $$
# t \ge \frac{(S - 1) \max_i q_i}{s}.
# $$ (paper-27)
#
# Before solving (b), the paper makes sure that it is a sensible demand. Its right-hand side falls as
# $t$ grows, because $s \le S$. So while (c) holds, it is a probability,
#
# $$
# 1 \;\ge\; 1 + \frac{s - S}{S - 1}\,t \;>\; 1 + \frac{s - S}{S} \;\ge\; 0,
# $$ (paper-28)
#
# and it lies above the right-hand side of (a), which leaves room for $q_i$ between them:
#
# $$
# 1 + \frac{s - S}{S - 1}\,t = \frac{t}{S - 1}\,s + \Bigl(1 - \frac{S}{S - 1}\,t\Bigr)
# \;>\; \frac{t}{S - 1}\,s .
# $$ (paper-29)


# %% tags=["hide-input"]
def eq28(q, t):
    return 1 >= limits(q, t)[1] > 1 + (q.sum() - len(q)) / len(q) >= 0


def eq29(q, t):
    return limits(q, t)[1] > limits(q, t)[0]


condition_c = [level < 1 - 1 / len(shares) for shares, level in trials]
met = [[inequality(*x) for x in trials] for inequality in (eq28, eq29)]
how = "on random shares, each holds at every level that meets condition (c), and at no other"
checks.equation((28, 29), how, met, [condition_c] * 2)

# %% tags=["hide-input"]
checks.erratum(
    "Eqs. 28 and 29",
    "Harmless. Both rely on condition (c), which the paper leaves to the context; under (f) their "
    "strict inequalities turn round. Eq. 28 also becomes an equality if every row has the value.",
    confirmed=[
        not any(eq28(*x) or eq29(*x) for x, c in zip(trials, condition_c) if not c),
        not all(condition_c),
        not eq28(np.ones(3), 0.2),
    ],
)

# %% [markdown]
# Conditions (b) and (e), which keep the solution from going above one, then give
#
# $$
# t \le \frac{(S - 1)\,(1 - \max_i q_i)}{S - s},
# $$ (paper-30)
#
# $$
# t \ge \frac{(S - 1)\,(1 - \min_i q_i)}{S - s}.
# $$ (paper-31)
#
# These are Eqs. {eq}`paper-26` and {eq}`paper-27` for the rows that do *not* have the value, whose
# shares are $1 - q_i$. We check all four in symbols, and then from both sides.

# %% tags=["hide-input"]
crossings = [sp.solve(eq24[0] - edge, t, simplify=False)[0] for edge in (0, 1)]
formulas = [(S - 1) * q[0] / sum(q), (S - 1) * (1 - q[0]) / (S - sum(q))]
how = "SymPy finds the levels at which Eq. 24 reaches 0 and 1"
checks.equation((26, 27, 30, 31), how, [sp.cancel(c - f) for c, f in zip(crossings, formulas)], 0)

# %% tags=["hide-input"]
bounds = {  # the bound over S - 1, which way is inside, and what it should guarantee
    26: (lambda q: q.min() / q.sum(), -1, lambda theta: theta.min() >= 0),
    27: (lambda q: q.max() / q.sum(), +1, lambda theta: theta.min() >= 0),
    30: (lambda q: (1 - q.max()) / (len(q) - q.sum()), -1, lambda theta: theta.max() <= 1),
    31: (lambda q: (1 - q.min()) / (len(q) - q.sum()), +1, lambda theta: theta.max() <= 1),
}
at = {n: np.array([(len(s) - 1) * bounds[n][0](s) for s in problems]) for n in bounds}
sides = [
    [holds(referee(s, edge + d * inward)) for d in (1e-9, -1e-9)]
    for number, (_, inward, holds) in bounds.items()
    for s, edge in zip(problems, at[number])
]
how = "a general solver's answer meets the condition just inside each bound, and not just outside"
checks.equation(tuple(bounds), how, sides, [[True, False]] * len(sides))

# %% [markdown]
# What became of (c) and (f)? They take care of themselves. An average lies between the smallest and
# the largest of its numbers, so
#
# $$
# S \min_i q_i \;\le\; s \;\le\; S \max_i q_i .
# $$ (paper-32)
#
# Put that into the four bounds: those on low noise come out at most $1 - 1/S$, and those on high
# noise at least that.

# %% tags=["hide-input"]
between = [len(s) * s.min() <= s.sum() <= len(s) * s.max() for s in problems]
singular = np.array([1 - 1 / len(s) for s in problems])
edges = np.array([paper.feasible_class_levels(shares) for shares in problems])
how = (
    "it holds on random shares, and the library's two bounds lie either side of the singular level"
)
checks.equation(32, how, [between, edges[:, 0] <= singular, singular <= edges[:, 1]], True)

# %% [markdown]
# So Eq. {eq}`paper-24` is feasible when
#
# $$
# \begin{gathered}
# 0 \le t < \min\Bigl\{\frac{(S - 1) \min_i q_i}{s},\; \frac{(S - 1)(1 - \max_i q_i)}{S - s}\Bigr\}
# \quad\text{or} \\
# \max\Bigl\{\frac{(S - 1) \max_i q_i}{s},\; \frac{(S - 1)(1 - \min_i q_i)}{S - s}\Bigr\} < t \le 1 .
# \end{gathered}
# $$ (paper-33)
#
# *Key to the paper's letters,* from Eq. 25 on: $q_i$ is its $P(X \mid C' = c_i)$, the share of one value in
# pile $i$. $s$ is the sum of those shares over the piles, and $S$ is $\lvert\mathcal S\rvert$, the number of
# classes.

# %% tags=["hide-input"]
sides = [
    [feasible(shares, level) for level in (low - 1e-9, low + 1e-9, high - 1e-9, high + 1e-9)]
    for shares, (low, high) in zip(problems, edges)
]
how = "a general solver's answer is feasible just inside the library's bounds, and not just outside"
checks.equation(33, how, sides, [[True, False, False, True]] * cases)

# %% [markdown]
# With only two classes we can draw this, since $q_1$ and $q_2$ make a point in a square.

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(7.6, 2.9), sharey=True)
for ax, level in zip(axes, (0.1, 0.25, 0.4)):
    corners = noise.Uniform(level).matrix(2) @ [[0, 1, 1, 0], [0, 0, 1, 1]]
    ax.fill(*corners, facecolor="#cfe3f1", edgecolor="#0072B2", clip_on=False)
    for point, marker in (([0.1, 0.4], "o"), ([0.9, 0.6], "s")):
        inside = level <= paper.feasible_class_levels(point)[0]
        ax.plot(*point, marker, color="#0072B2" if inside else "#D55E00", markersize=6)
    ax.set(xlim=(0, 1), ylim=(0, 1), aspect="equal", title=f"$t$ = {level}", xlabel="$q_1$")
    ax.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    ax.spines[:].set_visible(True)
axes[0].set_ylabel("$q_2$")
show(
    fig,
    "square",
    caption="With two classes, the true shares of a value fill a square, and blending squeezes it "
    "towards the diagonal, where the piles look alike. Recorded shares are feasible in the shaded "
    f"part. Both marks leave it at $t = {paper.feasible_class_levels([0.1, 0.4])[0]:.1f}$: the "
    "circle's solution falls below zero (Eq. 26), and the square's rises above one (Eq. 30).",
    alt="Three unit squares, each holding a shaded diamond along the diagonal that gets thinner as "
    "noise grows. Two marks are inside the first diamond and outside the other two.",
)

# %%
say(f"""Unlike in Eq. 15, either term can decide. The second one set the low bound in
{np.mean(at[30] < at[26]):.0%} of our random problems.""")

# %% tags=["hide-input"]
checks.erratum(
    "Eq. 33",
    "Harmless. The bounds are right, but the strict inequalities leave out feasible end points, and "
    "a fraction becomes 0/0 for a value that no row has, or that every row has. That term can be "
    "dropped.",
    confirmed=[
        all(feasible(shares, level) for shares, pair in zip(problems, edges) for level in pair),
        all(feasible(np.full(3, share), level) for share in (0, 1) for level in (0.1, 0.6, 0.9)),
    ],
)

# %% [markdown]
# ## When it is not
#
# Counted shares can fall outside the bounds, and the paper again takes the closest fit. For a feature
# with $K$ values, write $\theta_{jk}$ for $P(X = x_k \mid C = c_j)$ and $q_{ik}$ for $P(X = x_k \mid C' = c_i)$. This is the
# **optimization of section 3.2**:
#
# $$
# \begin{gathered}
# \min_{\theta}\; \sum_{i=1}^{S} \sum_{k=1}^{K} \Bigl(\sum_{j=1}^{S} p_{ij}\,\theta_{jk} - q_{ik}\Bigr)^2 \\
# \text{subject to}\quad 0 \le \theta_{jk} \le 1, \quad \sum_{k=1}^{K} \theta_{jk} = 1 \text{ for each class } j .
# \end{gathered}
# $$
#
# The equations tie the classes together and the constraints tie the values together, so the whole
# table must be solved at once. Here is a small archive with too few high fevers in the allergy pile,
# and too few patients with no fever in the flu pile.

# %%
counts = pd.DataFrame([[42, 8, 1], [10, 11, 8], [2, 8, 10]], marked, truth.columns)
counted = counts.div(counts.sum(axis=1), axis=0).to_numpy()
table(counts)


# %% tags=["hide-input"]
def optimizer(matrix):
    """Hand the problem, as written, to SciPy."""
    rows = {"type": "eq", "fun": lambda theta: theta.reshape(3, 3).sum(axis=1) - 1}
    return minimize(
        lambda theta: np.sum((matrix @ theta.reshape(3, 3) - counted) ** 2),
        np.full(9, 1 / 3),
        bounds=[(0, 1)] * 9,
        constraints=rows,
        tol=1e-14,
    ).x.reshape(3, 3)


cells = np.tile([[0], [1], [2]], (3, 1)), np.repeat(range(3), 3), counts.to_numpy().ravel()
optima = [
    LeewayClassifier(
        label_noise=noise.Compatibility(matrix), method="paper", alpha=0, weights="counts"
    )
    .fit(*cells)
    .conditional(0)
    .to_numpy()
    for matrix in (even, blend)
]
how = "the library matches SciPy's general optimizer, for uniform and asymmetric blends"
checks.equation("opt-3.2", how, optima, [optimizer(even), optimizer(blend)], atol=1e-5)

# %% [markdown]
# Here is that archive unblended with our uniform matrix, at $t = 0.3$. Eq. {eq}`paper-24` gives
# negative shares. Can we mend them one row at a time, by the projection of section 3.1?

# %% tags=["hide-input"]
linear = np.linalg.solve(even, counted)
answers = {"Eq. 24": linear, "each row projected": paper.project(linear), "optimum": optima[0]}
frames = {name: pd.DataFrame(v, illnesses, list(truth.columns)) for name, v in answers.items()}
table(pd.concat(frames, axis=1))
misfit = {name: np.sum((even @ values - counted) ** 2) for name, values in answers.items()}
checks.finding(
    "Even under Eq. 21, projecting each class's row on its own is not the optimum: its squared "
    f"error is {misfit['each row projected']:.4f}, against {misfit['optimum']:.4f}. The optimum "
    "also moves the row for cold, which was feasible already, to make up for the others.",
    holds=[
        misfit["optimum"] < misfit["each row projected"] - 1e-4,
        linear[1].min() > 0,
        np.abs(optima[0][1] - linear[1]).max() > 0.005,
    ],
)

# %% [markdown]
# ## Try it
#
# Even a few flipped labels swamp a rare class:
#
# ```bash
# leeway run sec3_2 -p noise_level=0.05 -p column=has_nurs --out few-flips
# ```
#
# The paper runs no experiment with noisy labels, so [we run one](class_noise_experiment.ipynb). Next,
# [both kinds of noise at once](sec3_3_joint_noise.ipynb).
