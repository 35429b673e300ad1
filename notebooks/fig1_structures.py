# %% [markdown]
# # Figure 1: Three places for noise
#
# Naive Bayes rests on features being independent within each class. Does that survive noise?
#
# Figure 1 of the paper answers with three diagrams. We draw them, learn to read them, and test what
# they say. **Independence survives given the true class. Given the recorded class, it does not.**

# %% tags=["parameters"]
feature_level: float = 0.2  # Chance that a symptom is recorded wrongly [0, 1]
class_level: float = 0.3  # Chance that the illness is recorded wrongly [0, 1]

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from leeway import checks, diagrams, noise
from leeway.companion.page import say, show, table
from leeway.companion.rerun import at_book_settings
from leeway.joint import clinic

at_book_settings("fig1_structures", globals())

# %% [markdown]
# ## The three structures
#
# Each circle is a variable, and each arrow runs from a cause to its effect. The class $C$ comes first,
# then the $n$ features $X_1, \dots, X_n$, and a prime marks a recorded copy.
# The chances of each feature are set by the class alone, and those of each record by its own true
# value alone.

# %% tags=["hide-input"]
titles = ["(a) Noisy features", "(b) Noisy class", "(c) Both"]
features = {f"$X_{i}$": (x, 1) for i, x in zip("12n", (-1.1, -0.2, 1.1))}
fig, axes = plt.subplots(1, 3, figsize=(7.8, 2.9))
for ax, title, noisy in zip(axes, titles, ([*features], ["$C$"], [*features, "$C$"])):
    nodes = {"$C$": (-0.2, 2.1), **features}
    copies = {name: name[:-1] + "'$" for name in noisy}
    for name, copy in copies.items():
        nodes[copy] = (1.1, 2.1) if name == "$C$" else (nodes[name][0], -0.1)
    edges = [("$C$", name) for name in features]
    labels = {name: name for name in nodes}
    diagrams.graph(nodes, edges, hidden=noisy, noise=copies.items(), labels=labels, ax=ax)
    for height in {y for _, y in nodes.values() if y < 2}:
        ax.text(0.45, height, r"$\cdots$", ha="center", va="center")
    ax.set(title=title, xlim=(-1.6, 1.6), ylim=(-0.5, 2.5))
show(
    fig,
    "figure1",
    caption="**Figure 1.** Naive Bayes, extended with what gets recorded. Shaded variables are in "
    "the data and white ones are hidden. Solid arrows are the classifier that we want to learn; "
    "dashed arrows are the noise, which we know.",
    alt="Three graphs in which the class points to each feature. In (a) each feature points to a "
    "noisy copy, in (b) the class does, and in (c) all of them do.",
)

# %% [markdown]
# These graphs are trees, so one rule reads them: **two variables are independent once you know a
# variable on the path between them.** The path from $X_1'$ to $X_2'$ runs through $C$, so knowing
# $C$ cuts it. It does not run through $C'$, which hangs off to the side.
#
# ## Testing the rule
#
# Let us build all three for the [clinic](sec2_problem.ipynb). `record` adds a noisy copy of a
# variable. We give the mistakes uneven odds, so that nothing holds merely by symmetry.

# %%
a = clinic().record("fever", noise.Random(feature_level).matrix(3, "fever"))
a = a.record("cough", noise.Random(feature_level).matrix(2, "cough"))
misdiagnosis = noise.Random(class_level).matrix(3)
b = clinic().record("illness", misdiagnosis)
c = a.record("illness", misdiagnosis)

# %%
say(f"""Each world is a list of every possible outcome with its probability: {c.chances.size} of
them in the largest. So we can test independence exactly, by adding outcomes up. `dependence` gives
the largest gap between $P(u, v \\mid w)$ and $P(u \\mid w)\\,P(v \\mid w)$, which is zero just when
the variables $u$ and $v$ are independent given a third, $w$.""")

# %% tags=["hide-input"]
questions = [
    ("a", "fever'", "cough'", "illness", "Eq. 1 for the records"),
    ("b", "fever", "cough", "illness", "Eq. 1"),
    ("c", "fever'", "cough'", "illness", "Eq. 1 for the records"),
    ("a", "fever'", "illness", "fever", "Eq. 2"),
    ("b", "fever", "illness'", "illness", "Eqs. 17 and 35"),
    ("c", "fever'", "illness'", "fever", "Eq. 34"),
    ("b", "fever", "cough", "illness'", "nothing"),
    ("c", "fever'", "cough'", "illness'", "nothing"),
]
worlds = {"a": a, "b": b, "c": c}
tests = pd.DataFrame(questions, columns=["structure", "first", "second", "given", "needed for"])
tests["dependence"] = [worlds[name].dependence(*three) for name, *three, _ in questions]
table(tests, digits=4)

# %% [markdown]
# In the first six rows the given variable lies on the path, and the gap is zero. The first three
# are the paper's remark about this figure. The next three are the steps on which section 3 will
# stand.

# %% tags=["hide-input"]
gaps = tests["dependence"].to_numpy()
checks.identity("a record depends on nothing else once its true value is known", gaps[3:6], 0)
checks.claim(
    "Section 2, Figure 1",
    "In all three structures, the recorded features stay independent given the class.",
    "Given the true class, enumerating each joint distribution finds no dependence.",
    holds={f"structure ({name})": gap < 1e-12 for name, gap in zip(worlds, gaps[:3])},
)

# %% [markdown]
# ## The independence that fails
#
# The last two rows condition on the *recorded* class, which is not on the path. To see what goes
# wrong, pull out the files marked "cold", and look at who is really in them.

# %%
pile = b.p("illness", given="illness'").loc["cold"]
table(pile.rename("share of the files marked cold"))

# %%
coughs = b.p("cough", given=["illness'", "fever"])["yes"]["cold"]
truly = b.p("cough", given=["illness", "fever"])["yes"]["cold"]
say(f"""Among patients who truly have a cold, {truly["none"]:.0%} cough, whatever their fever. Among
the files marked cold, {coughs["none"]:.0%} of those with no fever cough, and {coughs["mild"]:.0%}
of those with a mild one. When a pile is a mixture, the fever hints at which illness a patient
really has, and that in turn says something about the cough.""")

# %% tags=["hide-input"]
levels = np.linspace(0, 1, 41)
sweep = [clinic().record("illness", noise.Random(t).matrix(3)) for t in levels]
fig, (left, right) = plt.subplots(1, 2, figsize=(7.6, 3.1))
bars = pd.DataFrame({"truly a cold": truly, "marked cold": coughs})
bars.T.plot.bar(ax=left, rot=0, color=["#c6dbef", "#6baed6", "#08519c"], width=0.75)
left.set(ylabel="Share who cough", ylim=(0, 1))
left.legend(title="Fever", ncols=3, loc="upper center", columnspacing=1, borderpad=0)
for given, line, colour in [("illness'", "-", "#D55E00"), ("illness", "--", "#0072B2")]:
    name = "given the recorded class" if given == "illness'" else "given the true class"
    curve = [world.dependence("fever", "cough", given) for world in sweep]
    right.plot(levels, curve, line, color=colour, label=name)
right.set(xlabel="Class noise level", ylabel="Dependence of fever and cough", ylim=(-0.004, 0.11))
right.legend(loc="upper left")
show(
    fig,
    "dependence",
    finding="Wrong labels make independent symptoms look related.",
    caption=f"Left: at class noise level "
    f"{class_level:g}; bars of equal height mean independence. Right: at every level. Both are "
    "exact, for structure (b).",
    alt="Three equal bars for true colds and three for files marked cold; beside them, a curve of "
    "dependence that rises from zero for the recorded class and stays at zero for the true class.",
)

# %% tags=["hide-input"]
checks.finding(
    f"Given the recorded class, the features are dependent: the gap is {gaps[6]:.3f} in "
    f"structure (b) and {gaps[7]:.3f} in (c).",
    holds=gaps[6:].min() > 0.005,
)

# %% [markdown]
# This is no fault in the paper, whose method treats one feature at a time and never multiplies
# tables within a recorded class. But ordinary naive Bayes does just that when you hand it wrong
# labels. It then learns the wrong tables, *and* combines them by an assumption that has stopped
# being true.
#
# ## Try it
#
# Blur the symptoms more. The dependence in structure (c) fades, while that in (b) stays put:
#
# ```bash
# leeway run fig1 -p feature_level=0.45 --out blurred
# ```
#
# Section 3 now takes the structures in turn, beginning with
# [noisy features](sec3_1_feature_noise.ipynb).
