# %% [markdown]
# # Noise in both: Section 3.3 put to the test
#
# What if nothing in the training data can be trusted, neither the features nor the labels? The paper
# [corrects one and then the other](sec3_3_joint_noise.ipynb), but does not try it out. Does that
# work, and would it be better to correct both at once?
#
# On the paper's data, **two steps do about as well as one. The trouble is that the two noises
# multiply,** and where little signal is left, a prior belief about the tables helps more than a
# better fit.

# %% tags=["parameters"]
data: str = "nursery"  # A bundled data set (nursery, car, chess, mushroom, votes) or a CSV path
target: str | None = None  # The class column; None means the last one
noise_levels: list[float] | None = None  # Feature noise; None means 0, 0.2, 0.4, 0.6 and 0.9 [0, 1]
label_levels: list[float] | None = None  # Label noise; None means 0, 0.2, 0.4 and 0.6 [0, 1]
model: str = "U"  # The noise model, for features and labels alike [U, R]
repeats: int = 10  # Samples at each pair of levels [1, 1000]
seed: int = 0  # Seed for the splits and the noise [0, 1000000]

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from leeway import LeewayClassifier, checks, experiments, methods, noise, plots
from leeway.companion import sweeps
from leeway.companion.own_data import load_data
from leeway.companion.page import save_results, say, show, table
from leeway.companion.rerun import at_book_settings
from leeway.methods import BAYES, MLE, PAPER, TRADITIONAL

X, y = load_data(data, target)
standard = at_book_settings("joint_noise_experiment", globals())
across = [0, 0.2, 0.4, 0.6, 0.9] if noise_levels is None else noise_levels
down = [0, 0.2, 0.4, 0.6] if label_levels is None else label_levels

# %% [markdown]
# ## Two noises multiply
#
# Take two equally common classes, and a yes-or-no feature that is yes for nine in ten of the first
# and one in ten of the second. What we learn from is the gap between those two shares. Flip three
# in ten of the features, of the labels, or of both, and measure the gap again.

# %%
truth = np.array([[0.9, 0.1], [0.1, 0.9]])  # classes by values
flip, clean = noise.Uniform(0.3).matrix(2), np.eye(2)
cases = {
    "neither": (clean, clean),
    "features": (clean, flip),
    "labels": (flip, clean),
    "both": (flip, flip),
}
gaps = pd.Series({name: np.ptp((a @ truth @ b.T)[:, 0]) for name, (a, b) in cases.items()})
left = gaps / gaps["neither"]
table(pd.DataFrame({"gap": gaps, "share left": left}).rename_axis("flipped"))

# %%
say(f"""Each noise alone leaves {left["features"]:.0%} of the gap, and together they leave
{left["both"]:.0%}. Stretching the gap back stretches its sampling error too, so to make up for either
noise takes roughly {left["features"] ** -2:.0f} times the rows, and for both
{left["both"] ** -2:.0f} times.""")

# %% [markdown]
# ## Two steps, or one?
#
# The paper's method first undoes the feature noise within each label (Eq. {eq}`paper-34`), and then
# unmixes the labels (Eq. {eq}`paper-35`). If the first step has to repair an infeasible table, the
# second takes the repair for data.
#
# The alternative is **one joint likelihood**: push a candidate table through both noises, and pick
# the one under which the recorded counts are most probable. It also knows which counts are large
# enough to trust. Still, the two can differ only when a repair is needed. Here are counts that need
# none, and counts that do, for two classes a and b.


# %%
def share_of_yes(counts, method):
    fitted = LeewayClassifier(0.3, label_noise=0.3, method=method, alpha=0, weights="counts")
    fitted.fit([["yes"], ["no"]] * 2, ["a", "a", "b", "b"], sample_weight=counts)
    return fitted.conditional(0)["yes"].add_prefix("P(yes | ").add_suffix(")")


samples = {"no repair": [62, 58, 36, 44], "repair": [90, 30, 32, 48]}
ways = {"two steps": "paper", "one likelihood": "mle"}
found = {
    (name, way): share_of_yes(counts, m)
    for name, counts in samples.items()
    for way, m in ways.items()
}
found = pd.DataFrame(found).T.rename_axis(columns=None)
table(found)

# %% tags=["hide-input"]
checks.identity(
    "with no repair, two steps and one likelihood agree",
    *found.loc["no repair"].to_numpy(),
    atol=1e-7,
)

# %% [markdown]
# ## The experiment
#
# For each level of label noise we sweep the feature noise, and test on clean rows. Otherwise we keep
# [the paper's rules](sec4_1_data.ipynb#the-rules-of-the-experiments). LEEWAY is the two-step method,
# maximum likelihood is the joint one, and the Bayesian default adds
# [a prior](better_estimator.ipynb) to it.

# %%
rivals, family = methods.pick(TRADITIONAL, PAPER, MLE, BAYES), experiments.MODELS[model]


def sweep_features(label_level):
    both = {"feature_noise": family, "label_noise": lambda t, seed: family(label_level, seed)}
    run = experiments.sweep(X, y, rivals, across, **both, repeats=repeats, seed=seed)
    return run.assign(label_level=float(label_level))


results = pd.concat(map(sweep_features, dict.fromkeys(down)), ignore_index=True)
save_results(results)

# %% tags=["hide-input"]
names = {"label_level": "label noise", "noise_level": "feature noise"}
means = (
    results.rename(columns=names)
    .groupby(["method", *names.values()])[list(experiments.MEASURES)]
    .mean()
)
accuracy, loss, error = ({name: means[m][name].unstack() for name in rivals} for m in means)
titles = {
    TRADITIONAL: "Traditional",
    PAPER: "LEEWAY: two steps",
    MLE: "One likelihood",
    BAYES: "One likelihood and a prior",
}
blind_guess = y.value_counts(normalize=True).max()

figure, axes = plt.subplots(2, 2, figsize=(7.2, 5))
for ax, name in zip(axes.flat, rivals):
    shown = sweeps.rounded(accuracy[name])
    plots.heatmap(shown, ax, limits=(blind_guess, 1), title=titles[name], digits=3)
    ax.label_outer()
show(
    figure,
    "joint_noise",
    finding="Correction matters most under inverted features, and a prior where the signal is weakest.",
    caption=sweeps.describe(results, data, bands=False)
    + f" Each cell is the accuracy under Model {model}; the palest are no better than a blind guess.",
    alt="Four heat maps of accuracy over feature noise and label noise, one for each method.",
)

# %% tags=["hide-input"]
if standard:
    new, old = sweeps.rounded(accuracy[PAPER]), sweeps.rounded(accuracy[TRADITIONAL])
    alone = [new.at[0, 0] - new.at[0, 0.6], new.at[0, 0] - new.at[0.6, 0]]
    together = new.at[0, 0] - new.at[0.6, 0.6]
    say(f"""The top row of each map repeats a few levels of [Figure 3](fig3_uniform_noise.ipynb),
stepping over the bottom of its dip, and the left column repeats the
[experiment on labels](class_noise_experiment.ipynb). Mild noise of both kinds does little to anyone's
accuracy. In the last column the features are upside down: the traditional classifier gets at most
{old[0.9].max():.1%}, and LEEWAY between {new[0.9].min():.1%} and {new[0.9].max():.1%}.""")
    checks.finding(
        f"The losses more than add up. At level 0.6, LEEWAY loses {sweeps.points(alone[0])} to the "
        f"features alone and {sweeps.points(alone[1])} to the labels alone, but {sweeps.points(together)} to both.",
        holds=together > 2 * sum(alone) > 0,
    )

# %% [markdown]
# ## What each refinement buys
#
# To tell the three corrections apart, we subtract. Log loss is the sharper judge, since it
# punishes a table that is confidently wrong.

# %% tags=["hide-input"]
gains = {
    "One likelihood over two steps": loss[PAPER] - loss[MLE],
    "A prior over none": loss[MLE] - loss[BAYES],
}
reach = max(0.01, *(gain.abs().max(axis=None) for gain in gains.values()))
figure, axes = plt.subplots(1, 2, figsize=(7.2, 2.7))
for ax, (title, gain) in zip(axes, gains.items()):
    plots.heatmap(gain, ax, limits=(-reach, reach), title=title)
    ax.label_outer()
show(
    figure,
    "refinements",
    finding="The prior is the refinement that counts.",
    caption=sweeps.describe(results, data, bands=False)
    + " Each cell is the log loss saved: blue is a gain, and red a loss.",
    alt="Two heat maps over feature noise and label noise, of the log loss saved by one likelihood "
    "and by a prior.",
)

# %% [markdown]
# Averaged over the whole grid:

# %% tags=["hide-input"]
overall = means.groupby("method").mean().loc[list(rivals)]
table(overall.rename(columns=lambda name: name.replace("_", " ")))
if standard:
    step, mean = (accuracy[MLE] - accuracy[PAPER]).stack(), sweeps.rounded(overall["accuracy"])
    checks.finding(
        f"The paper's two steps give up little. One likelihood changes accuracy by "
        f"{sweeps.points(mean[MLE] - mean[PAPER])} on average, and by less than a point in "
        f"{(step.abs() < 0.01).sum()} of {len(step)} cells.",
        holds=[results.notna().all(axis=None), abs(step.mean()) < 0.01],
    )
    corner = means.xs((0.6, 0.6), level=[1, 2])
    checks.finding(
        f"With both noises at 0.6, correcting without a prior gives a log loss of "
        f"{corner['log_loss'][PAPER]:.2f}, worse than the {corner['log_loss'][TRADITIONAL]:.2f} of not "
        f"correcting at all. The prior brings it to {corner['log_loss'][BAYES]:.2f}.",
        holds=corner["log_loss"][BAYES]
        < corner["log_loss"][TRADITIONAL]
        < corner["log_loss"][PAPER],
    )

# %% [markdown]
# Every cell, with the standard deviation (sd) of accuracy between samples:

# %% tags=["hide-output"]
spread = results.rename(columns=names).groupby(means.index.names)["accuracy"].std()
table(means.assign(sd=spread)[["accuracy", "sd", "log_loss", "table_error"]].reset_index())

# %% [markdown]
# ## Try it
#
# Uniform noise is the kindest case for the traditional classifier. Make both noises uneven:
#
# ```bash
# leeway run joint_noise -p model=R --out uneven
# ```
#
# What is this prior that helps so much? The [next chapter](better_estimator.ipynb) builds it.
