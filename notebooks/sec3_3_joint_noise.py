# %% [markdown]
# # Section 3.3: Both at once
#
# Now the [thermometer](sec3_1_feature_noise.ipynb) and the [doctor](sec3_2_class_noise.ipynb) are
# both unreliable, and not one column of the archive can be trusted. Do we need a new method?
#
# No: correct the features, and then the classes (Eqs. 34 and 35). **The order of the two steps makes
# no difference, as long as each gives a feasible table.**

# %% tags=["parameters"]
archive_sizes: list[int] = [
    100,
    300,
    1000,
    3000,
    10000,
    30000,
]  # Patients in an archive [50, 10000000]
repeats: int = 40  # Archives of each size [1, 10000]
seed: int = 0  # Seed for the archives [0, 1000000]

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from leeway import LeewayClassifier, checks, diagrams, noise, solvers
from leeway.channel import compatibility
from leeway.companion.page import save_results, say, show, table
from leeway.companion.rerun import at_book_settings
from leeway.joint import clinic

rng = np.random.default_rng(seed)
at_book_settings("sec3_3_joint_noise", globals())

# %% [markdown]
# ## Two layers of noise
#
# We keep the same low-reading thermometer and the same doctor. In both matrices a column is a true
# value, and a row is what gets recorded.

# %%
thermometer = np.array([[0.9, 0.3, 0.1], [0.1, 0.6, 0.3], [0.0, 0.1, 0.6]])
flips = np.array([[0.8, 0.1, 0.0], [0.1, 0.7, 0.2], [0.1, 0.2, 0.8]])
world = clinic().record("fever", thermometer).record("illness", flips)
illnesses, fevers = world.p("fever", given="illness").axes
misread = noise.Matrix(pd.DataFrame(thermometer, fevers, fevers))
misdiagnosed = noise.Matrix(pd.DataFrame(flips, illnesses, illnesses))

# %%
truth = world.p("fever", given="illness")
halfway = world.p("fever", given="illness'")
recorded = world.p("fever'", given="illness'")
say(f"""Of true flu patients, {truth.loc["flu", "high"]:.0%} have a high fever. Wrong diagnoses
dilute that to {halfway.loc["flu", "high"]:.0%} in the pile marked flu, and the thermometer then
shows only {recorded.loc["flu", "high"]:.0%}. That last figure is all that we get to see.""")

# %% [markdown]
# ## Peeling them off
#
# As before, $X$ is the fever, with values $x_i$, and $C$ the illness, with classes $c_k$. A prime marks
# what was recorded.
#
# **First the features.** Take one pile of files, and sum over the true fever. The thermometer does
# not know what the doctor wrote ([Figure 1c](fig1_structures.ipynb)), so the label drops out of the
# first factor:
#
# $$
# \begin{aligned}
# P(X' = x_j \mid C' = c_k)
# &= \sum_{i} P(X' = x_j \mid X = x_i, C' = c_k)\, P(X = x_i \mid C' = c_k) \\
# &= \sum_{i} P(X' = x_j \mid X = x_i)\, P(X = x_i \mid C' = c_k).
# \end{aligned}
# $$ (paper-34)
#
# This is Eq. {eq}`paper-3` with a pile in place of a class. Solving it gives the true fevers in each
# pile.

# %%
endless = world.data("fever'", "illness'")
first = LeewayClassifier(misread, method="paper", alpha=0).fit(*endless)
how = "correcting the features alone gives $P(X \\mid C')$ of a full joint distribution"
checks.equation(34, how, first.conditional("fever'"), halfway)

# %% tags=["hide-input"]
within_pile = world.p("fever'", given=["illness'", "fever"]).to_numpy().reshape(3, 3, 3)
first_line = np.einsum("kij,ki->kj", within_pile, halfway)
checks.erratum(
    "Eq. 34",
    "A misprint. Its first line conditions on $C' = x_k$, but $x_k$ is a feature's value, which a "
    "class cannot take. With $C' = c_k$ the line agrees with enumeration.",
    confirmed=[set(truth.columns).isdisjoint(truth.index), np.allclose(first_line, recorded)],
    misprint=True,
)

# %% [markdown]
# **Then the classes.** Sum over the true illness. Once that is known, the label says nothing more
# about the fever:
#
# $$
# \begin{aligned}
# P(X = x_i \mid C' = c_k)
# &= \sum_{j} P(X = x_i \mid C = c_j, C' = c_k)\, P(C = c_j \mid C' = c_k) \\
# &= \sum_{j} P(X = x_i \mid C = c_j)\, P(C = c_j \mid C' = c_k).
# \end{aligned}
# $$ (paper-35)
#
# This is Eq. {eq}`paper-18`, and its left-hand side is what the first step has just given us. Told of
# both kinds of noise, the library takes the two steps in turn.

# %%
both = LeewayClassifier(misread, misdiagnosed, method="paper", alpha=0)
recovered = both.fit(*endless).conditional("fever'")
how = "the second step leads from there to the true $P(X \\mid C)$ of the joint distribution"
checks.equation(35, how, recovered, truth)
stages = {
    "recorded": recorded,
    "after step 1": first.conditional("fever'"),
    "after step 2": recovered,
}
table(pd.concat(stages, axis=1, names=[None, None]), digits=2)

# %% tags=["hide-input"]
checks.claim(
    "Section 3.3",
    "With noise in both features and class, two steps recover $P(X \\mid C)$.",
    "From the exact recorded shares of a clinic with asymmetric noise of both kinds and unequal "
    "priors, they return the true table.",
    holds=np.allclose(recovered, truth),
)
checks.identity("the library recovers the true prior too", both.class_prior_, world.p("illness"))

# %% [markdown]
# ## Does the order matter?
#
# Write the true table as a matrix $\Theta$, with a row for each class, and the recorded one as $Q$.
# With $A$ for the compatibility matrix and $B$ for the thermometer, the two equations become one.
# $B^{\mathsf T}$ is the *transpose* of $B$, with rows and columns exchanged, and $B^{-\mathsf T}$ is the inverse
# of that:
#
# $$
# Q = A\,\Theta\,B^{\mathsf T}, \qquad\text{so}\qquad \Theta = A^{-1}\,Q\,B^{-\mathsf T}.
# $$
#
# One correction multiplies from the left and the other from the right, and it makes no difference
# which you do first. But a step is only a multiplication while its answer is feasible. Otherwise it
# is an optimization, which pushes the answer back into the triangle, and we
# call the step *constrained*. Let us build each step, with
# its optimization, from the library's solver.

# %%
blend = compatibility(flips, world.p("illness").to_numpy())
reading, exact = noise.Matrix(thermometer).channel(3), noise.Uniform(0).channel(3)


def fix_features(shares):
    return solvers.solve([shares], [reading], None, "paper", alpha=0)[0]


def fix_classes(shares):
    return solvers.solve([shares], [exact], solvers.Mixing(blend), "paper", alpha=0)[0]


# %% tags=["hide-input"]
def in_order(shares, *steps):
    """Return the table before and after each step, and whether any step was constrained."""
    tables, constrained = [shares], False
    for step in steps:
        solution = step(tables[-1])
        tables.append(solution.conditional)
        constrained |= solution.status != "exact"
    return np.array(tables), constrained


orders = {
    "Features first": (fix_features, fix_classes),
    "Classes first": (fix_classes, fix_features),
}

# %% [markdown]
# We try both orders on endless data, and on a small archive that we picked for its wide
# disagreement.

# %% tags=["hide-input"]
counts = np.array([[34, 9, 4], [18, 8, 2], [10, 10, 5]])
archives = {
    "Endless data": recorded.to_numpy(),
    f"{counts.sum()} patients": counts / counts.sum(axis=1, keepdims=True),
}
routes = {
    name: {order: in_order(shares, *steps)[0] for order, steps in orders.items()}
    for name, shares in archives.items()
}
ends = [tables[-1] for tables in routes["Endless data"].values()]
checks.identity("on endless data, both orders end at the true table", ends, [truth, truth])

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, figsize=(7.6, 3.8))
for ax, (name, paths) in zip(axes, routes.items()):
    diagrams.simplex(truth.columns, ax=ax).set_title(name)
    for (order, tables), colour, line in zip(paths.items(), ["#0072B2", "#CC79A7"], ["-", "--"]):
        path = diagrams.to_plane(tables[:, 2])
        ax.plot(*path, line, color=colour, marker="o", markersize=3, label=order)
        ax.plot(*path[:, -1], "o", color=colour, markersize=8)
    ax.plot(*path[:, 0], "s", color="#D55E00", markersize=7, label="Recorded")
    ax.plot(*diagrams.to_plane(truth.loc["flu"]), "*", color="black", markersize=11, label="Truth")
fig.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)
show(
    fig,
    "routes",
    caption="Two routes from the recorded fevers of the flu pile to an estimate for true flu (the large dot). With "
    "endless data they meet at the truth. With a small archive they run into the edge of the "
    "triangle, and end apart.",
    alt="Two triangles. In the first, two paths of two steps each leave one point and meet again "
    "at a star. In the second, they end at different points on the triangle's edge.",
)

# %% tags=["hide-input"]
one, other = (tables[-1] for tables in routes[f"{counts.sum()} patients"].values())
cells = np.tile([[0], [1], [2]], (3, 1)), np.repeat(range(3), 3), counts.ravel()
layers = noise.Matrix(thermometer), noise.Compatibility(blend)
numbered = LeewayClassifier(*layers, method="paper", alpha=0, weights="counts").fit(*cells)
checks.identity(
    '`method="paper"` corrects the features first', numbered.conditional(0), one, atol=1e-6
)
say(f"In the small archive, the two orders disagree by up to {np.abs(one - other).max():.2f}.")

# %% [markdown]
# How often does that happen, and is either order better? We draw archives of several sizes. Both
# orders are given the true compatibility matrix, so that nothing but the order differs.

# %%
chances, records = world.p(["illness'", "fever'"]).to_numpy(), []
for size in archive_sizes:
    for repeat in range(repeats):
        sample = rng.multinomial(size, chances).reshape(3, 3).astype(float)
        (a, met_a), (b, met_b) = (in_order(sample, *steps) for steps in orders.values())
        errors = [np.abs(tables[-1] - truth.to_numpy()).mean() for tables in (a, b)]
        records.append((size, repeat, met_a or met_b, np.abs(a[-1] - b[-1]).mean(), *errors))

# %% tags=["hide-input"]
results = pd.DataFrame(records, columns=["patients", "repeat", "constrained", "gap", *orders])
save_results(results)
summary = results.assign(differ=results["gap"] > 1e-6).groupby("patients").mean()
names = {
    "constrained": "share constrained",
    "differ": "share that differ",
    "gap": "gap between orders",
}
names |= {order: f"error, {order.lower()}" for order in orders}
table(summary[list(names)].rename(columns=names))

# %% [markdown]
# The gap and the errors are average distances per cell of the table.

# %% tags=["hide-input"]
free = results.loc[~results["constrained"], "gap"]
smallest = summary.iloc[0]
checks.finding(
    f"In the {len(free)} archives where no step was constrained, the two orders agree. With "
    f"{summary.index[0]} patients they differ in {smallest['differ']:.0%} of archives, but by "
    f"{smallest['gap']:.3f} on average, where the error of either is about "
    f"{smallest[list(orders)].mean():.2f}. Sampling error matters far more than the order.",
    holds=[
        results.notna().all(axis=None),
        len(free) > 0,
        free.max() < 1e-9,
        (summary["gap"] <= summary[list(orders)].min(axis=1) / 2).all(),
    ],
)

# %% [markdown]
# A third way avoids the choice, by fitting both layers of noise in one likelihood. That is the
# library's default, and the [joint-noise experiment](joint_noise_experiment.ipynb) compares it with
# the two steps.
#
# ## One assumption to watch
#
# Eq. {eq}`paper-34` needs the two kinds of mistake to be unrelated. In a real clinic, the doctor
# reads the thermometer. Here is a doctor who, half of the time, simply goes by the reading: no fever
# means allergy, mild means cold, and high means flu.

# %%
habit = 0.5 * flips.T[:, None, :] + 0.5 * np.eye(3)  # [illness, reading, label]
linked = clinic().record("fever", thermometer)
linked = linked.add("illness'", truth.index, habit, given=["illness", "fever'"])
both.set_params(label_noise=noise.Matrix(linked.p("illness'", given="illness").T))
fooled = both.fit(*linked.data("fever'", "illness'")).conditional("fever'")

# %% tags=["hide-input"]
miss = np.abs(fooled.to_numpy() - truth.to_numpy()).max()
checks.finding(
    "When the label depends on the noisy reading, the recovered table is wrong by up to "
    f"{miss:.2f}, even with endless data and both matrices exactly right.",
    holds=miss > 0.1,
)

# %% [markdown]
# The paper states this assumption plainly. It is worth asking, of any data set, whether whoever
# wrote the labels was looking at the features.
#
# ## Try it
#
# See how large an archive must be before the constraints stop mattering:
#
# ```bash
# leeway run sec3_3 -p 'archive_sizes=[2000, 5000, 20000]' -p repeats=200 --out order
# ```
#
# That completes the method. Section 4 [puts it to the test](sec4_1_data.ipynb).
