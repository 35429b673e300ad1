# %% [markdown]
# # Figure 2: Classifying a noisy row
#
# We have [recovered the clean tables](sec3_1_feature_noise.ipynb). Now a new patient phones in, with
# a reading from a doubtful thermometer at home. How far should we believe it?
#
# The paper's answer, Eq. 16, is to **leave the reading alone, and pass the clean tables through the
# new noise.** One trained model then serves rows of any quality.

# %% tags=["parameters"]
training_level: float = 0.2  # Noise level of the training records [0, 0.45]
reading_level: float = 0.4  # Noise level of the new patient's symptoms [0, 1]

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from leeway import LeewayClassifier, checks, diagrams, noise
from leeway.companion import sweeps
from leeway.companion.page import save_results, say, show, table
from leeway.companion.rerun import at_book_settings
from leeway.joint import clinic

readings = ["fever'", "cough'"]
at_book_settings("fig2_test_noise", globals())

# %% tags=["hide-input"]
places = dict(zip("12n", (-2.3, 0, 2.9)))
nodes, labels = {"C": (0, 2.7)}, {"C": "$C$"}
for i, x in places.items():
    nodes |= {i: (x, 1.4), i + "'": (x, 0)}
    labels |= {i: f"$X_{i}$", i + "'": f"$X_{i}'$"}
    labels |= {("C", i): f"$P(X_{i} \\mid C)$", (i, i + "'"): f"$P(X_{i}' \\mid X_{i})$"}
fig, ax = plt.subplots(figsize=(6.4, 3.4))
edges, copies = [("C", i) for i in places], [(i, i + "'") for i in places]
diagrams.graph(nodes, edges, hidden=["C", *places], noise=copies, labels=labels, ax=ax)
ax.text(0.42, 2.8, "$P(C)$", va="center")
for height in (0, 1.4):
    ax.text(1.45, height, r"$\cdots$", ha="center", va="center")
ax.set_xlim(-3, 3.6)
show(
    fig,
    "figure2",
    caption="**Figure 2.** A new row shows only the shaded variables. The solid arrows were "
    "learned in training. The dashed ones are the noise in *this* row, which need not be the "
    "noise in the training data.",
    alt="A graph in which the hidden class points to hidden features, and each feature points to "
    "its observed noisy copy. Every arrow is labelled with its probability table.",
)

# %% [markdown]
# ## One patient, by hand
#
# The patient reports a high fever and a cough. Each report is wrong with probability
# `reading_level`, by [uniform noise](sec3_1_feature_noise.ipynb). The true symptoms are hidden, so
# for each illness we add up every way in which they could have led to the report.

# %%
world, home = clinic(), noise.Uniform(reading_level)
prior = world.p("illness")
reads_high = world.p("fever", given="illness") @ home.matrix(3)[2]
reads_cough = world.p("cough", given="illness") @ home.matrix(2)[1]
score = prior * reads_high * reads_cough

# %% tags=["hide-input"]
steps = {"prior": prior, "× reads high": reads_high, "× reports cough": reads_cough}
by_hand = score / score.sum()
trusting = world.p("illness", given=["fever", "cough"]).loc["high", "yes"]
table(pd.DataFrame(steps | {"= score": score, "posterior": by_hand, "if believed": trusting}))
say(f"""Believing the report would give {trusting.idxmax()}, at {trusting.max():.0%}. Allowing for
noise at level {reading_level:g} puts flu at {by_hand["flu"]:.0%}, and the best guess is
{by_hand.idxmax()}. The less a report can be trusted, the more the prior decides.""")

# %% [markdown]
# ## The general rule
#
# A row has $n$ features. Bold letters stand for all of them at once: $\mathbf X' = (X_1', \dots, X_n')$ is the
# recorded row, and $\mathbf x = (x_1, \dots, x_n)$ the values that it reports. $\mathcal X_j$ is the set of values
# that feature $j$ can take. We want the most probable class $c$, which $\arg\max_c$ picks out:
#
# $$
# \begin{aligned}
# &\arg\max_{c}\; P(C = c \mid \mathbf X' = \mathbf x) \\
# &= \arg\max_{c}\; \frac{P(\mathbf X' = \mathbf x \mid C = c)\, P(C = c)}{P(\mathbf X' = \mathbf x)} \\[4pt]
# &= \arg\max_{c}\; P(\mathbf X' = \mathbf x \mid C = c)\, P(C = c) \\
# &= \arg\max_{c}\; P(C = c) \prod_{j=1}^{n} P(X_j' = x_j \mid C = c) \\
# &= \arg\max_{c}\; P(C = c) \prod_{j=1}^{n} \sum_{v \in \mathcal X_j}
# P(X_j' = x_j \mid X_j = v)\, P(X_j = v \mid C = c).
# \end{aligned}
# $$ (paper-16)
#
# The first step is Bayes' rule. The second drops a denominator that all classes share. The third
# uses the independence that [survives noise](fig1_structures.ipynb), and the last is
# Eq. {eq}`paper-3`, once for each feature.
#
# To check it, we train on records with one kind of noise, and classify every possible report under
# another. The reference sums the full joint distribution by brute force.


# %%
def recorded_by(mistakes):
    """The clinic, with both symptoms recorded through this noise."""
    noisy = world.record("fever", mistakes.matrix(world.values["fever"], "fever'"))
    return noisy.record("cough", mistakes.matrix(world.values["cough"], "cough'"))


training = recorded_by(noise.Uniform(training_level)).data(readings, "illness")
model = LeewayClassifier(training_level, method="paper", alpha=0).fit(*training)

# %%
got, expected = [], []
for mistakes in (noise.Uniform(0), noise.Uniform(0.9), noise.Random(0.3), noise.Random(0.8), home):
    brute_force = recorded_by(mistakes).p("illness", given=readings)
    model.set_params(test_noise=mistakes)  # no need to fit again
    got.append(model.predict_proba(brute_force.index.to_frame()))
    expected.append(brute_force)
how = "the library's posteriors match brute-force summation, under five kinds of noise"
checks.equation(16, how, got, expected)
checks.identity("they also match the patient worked by hand", got[-1][-1], by_hand)

# %% [markdown]
# We wrote $\arg\max$, the class that wins, where the paper writes $\max$, the winning value.

# %% tags=["hide-input"]
top = expected[-1].loc["high", "yes"]
checks.erratum(
    "Eq. 16",
    "Notation. The paper equates maxima, but dropping the denominator changes the maximum: for "
    f"our patient, from {top.max():.3f} to {score.max():.3f}. It keeps the class that attains it, "
    "which is all that the method uses. Read max as arg max.",
    confirmed=top.max() > score.max() + 1e-3 and top.idxmax() == score.idxmax(),
    misprint=True,
)

# %% [markdown]
# ## What it buys
#
# First, speed. Brute force visits every combination of true values,
# a number that multiplies with each new feature. Eq. {eq}`paper-16` does one short sum per feature,
# and those can be done once, before any row arrives.
#
# For accuracy, compare three classifiers as the new rows get noisier. Traditional naive Bayes uses
# the recorded tables as they are. The second uses the clean tables but believes every report. The
# third is Eq. {eq}`paper-16`. We score them exactly, over all possible patients.

# %%
traditional = LeewayClassifier(method="paper", alpha=0).fit(*training)
records = []
for level in np.arange(21) / 20:
    X, y, weight = recorded_by(noise.Uniform(level)).data(readings, "illness")
    chances = {
        "Traditional": traditional.predict_proba(X),
        "Clean tables, report believed": model.set_params(test_noise=0).predict_proba(X),
        "Eq. 16": model.set_params(test_noise=level).predict_proba(X),
    }
    for method, p in chances.items():
        right, loss = p.argmax(axis=1) == y.cat.codes, -np.log(p[range(len(y)), y.cat.codes])
        records.append((level, method, weight @ right, weight @ loss))

# %% tags=["hide-input"]
results = pd.DataFrame(records, columns=["noise_level", "method", "accuracy", "log_loss"])
save_results(results)
wide = results.pivot(index="noise_level", columns="method")
accuracy, loss = wide["accuracy"][list(chances)], wide["log_loss"][list(chances)]
fig, axes = plt.subplots(1, 2, figsize=(7.6, 3.4))
for ax, frame, name in zip(axes, (accuracy, loss), ("Accuracy", "Log loss (lower is better)")):
    frame.plot(ax=ax, color=["#D55E00", "#777777", "#0072B2"], style=["--", ":", "-"], legend=False)
    ax.axvline(training_level, color="#cccccc", linewidth=1, zorder=0)
    ax.set(xlabel="Noise level of the new rows", ylabel=name)
fig.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=3)
show(
    fig,
    "test_noise",
    finding="Eq. 16 is never beaten.",
    caption="The curves are exact for the clinic, after training at noise "
    f"level {training_level:g} (the vertical line). Log loss is the average of minus the log of "
    "the probability given to the true class, so it punishes misplaced confidence.",
    alt="Accuracy and log loss against the noise in new rows. Two classifiers get steadily worse, "
    "while Eq. 16 levels off and then improves again at high noise.",
)
table(
    sweeps.rounded(accuracy.loc[[0, 0.2, 0.5, 0.9]])
    .rename(index="accuracy at level {:g}".format)
    .rename_axis(index=None, columns=None)
)

# %% [markdown]
# Where the reports are nearly worthless, Eq. {eq}`paper-16` ignores them and names the commonest
# illness: that is the flat stretch. At higher levels it reads them backwards, and gains again.

# %% tags=["hide-input"]
lead, shown = (a["Eq. 16"] - a["Traditional"] for a in (accuracy, sweeps.rounded(accuracy)))
checks.claim(
    "Section 3.1, Figure 2",
    "A classifier fitted to one noise level loses accuracy at others, while Eq. 16 gives a good "
    "estimate of the posterior.",
    f"In the clinic, trained at level {training_level:g}, and against traditional naive Bayes, Eq. 16 "
    f"{sweeps.lead(lead.mean())} on average over the levels. It {sweeps.lead(shown[0])} on clean "
    f"rows, {sweeps.lead(shown[0.9])} at level 0.9, and {sweeps.lead(shown.min())} at worst. "
    "Its posteriors are those of brute-force summation.",
    holds={
        "the fitted classifier falls behind": lead.mean(skipna=False) > sweeps.DRAW,
        "Eq. 16 gives the posterior": np.allclose(got, expected),
    },
)

# %% [markdown]
# ## When the correction cancels out
#
# In the right-hand panel, the traditional curve touches that of Eq. {eq}`paper-16` at one point: the
# training level. If
# new rows are exactly as noisy as the old ones, we take the noise out of the tables only to put it
# straight back.

# %%
same = model.set_params(test_noise="same").predict_proba(X)
what = "with equal noise in training and test rows, Eq. 16 is traditional naive Bayes"
checks.identity(what, same, traditional.predict_proba(X))

# %% [markdown]
# So a feasible correction changes predictions only when the noise *changes*, as when you train on
# privatized records and then classify your own exact ones. The library cannot know which case you
# are in. A model trained with `feature_noise` therefore asks you to set `test_noise` before it will
# predict.
#
# ## Try it
#
# Give the patient a better thermometer, and see flu come back:
#
# ```bash
# leeway run fig2 -p reading_level=0.02 --out good-thermometer
# ```
#
# [Figure 6](fig6_test_sweep.ipynb) repeats this comparison on Nursery. Next,
# [the labels go wrong](sec3_2_class_noise.ipynb).
