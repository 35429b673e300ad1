# %% [markdown]
# # A better estimator
#
# The paper's method fails in two ways. Near a singular matrix it magnifies luck and believes it. And
# its constrained least squares puts *zeros* into the tables, each of which all but vetoes a class,
# whatever the other features say. Both are failures to doubt.
#
# This chapter is ours, not the paper's. It explains `method="bayes"`, the library's default, and
# measures it on every bundled data set: **it gives back much of what the noise took, though not
# everywhere.**

# %% tags=["parameters", "slow"]
data: str = (
    "all"  # "all", one bundled data set (nursery, car, chess, mushroom, votes) or a CSV path
)
target: str | None = None  # The class column; None means the last one
noise_levels: list[float] | None = None  # Values of t; None means the paper's grid [0, 1]
repeats: int = 10  # Samples at each level of feature noise [1, 1000]
label_repeats: int = 2  # Samples at each level of label noise and of joint noise [1, 1000]
seed: int = 0  # Seed for the splits and the noise [0, 1000000]

# %% tags=["hide-cell"]
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from leeway import LeewayClassifier, checks, datasets, experiments, methods, plots
from leeway.companion import sweeps
from leeway.companion.own_data import load_data
from leeway.companion.page import save_results, say, show, table
from leeway.companion.rerun import at_book_settings
from leeway.methods import BAYES, PAPER, TRADITIONAL

names = datasets.NAMES if data == "all" else [data]
sets = {Path(name).stem: load_data(name, target) for name in names}
levels = noise_levels or experiments.PAPER_LEVELS
standard = at_book_settings("better_estimator", globals())

# %% [markdown]
# ## Luck, magnified
#
# Two classes answer a yes-or-no question, and 45% of the answers are flipped. Of 100 recorded
# answers each, one class has 56 yeses and the other 47. Two fair coins often differ by that much.

# %%
answers = pd.DataFrame({"answer": ["yes", "no", "yes", "no"]})
classes, counts = ["first", "first", "second", "second"], [56, 44, 47, 53]


def yes(**settings):
    model = LeewayClassifier(feature_noise=0.45, weights="counts", **settings)
    return model.fit(answers, classes, counts).conditional("answer")["yes"]


table(pd.DataFrame({PAPER: yes(method="paper", alpha=0), BAYES: yes()}).rename_axis("P(yes)"))

# %% [markdown]
# The paper's method concludes that *nobody* in the first class ever says no. The default leans the
# same way, as it should, but stays near the middle.
#
# ## How it works
#
# Let $n_{cj}$ count the rows of class $c$ recorded with value $j$, and let $\theta_c$ be that class's
# true table. With $M$ the noise matrix, $(M\theta_c)_j$ is the chance of recording $j$. Give each true
# value $i$ a pseudo-count $a_{ci}$, and the default maximizes
#
# $$ \sum_{c,j} n_{cj} \log (M\theta_c)_j \;+\; \sum_{c,i} a_{ci} \log \theta_{ci} . $$
#
# The first sum is the log-likelihood of the counts, which is all that `method="mle"` uses. The second
# adds $a_{ci}$ imaginary *clean* rows to each cell. Without noise, that is ordinary smoothing. With
# noise, the first sum flattens while the second does not, so the prior takes over just where the
# data fall silent. Under label noise, $M\theta_c$ is also mixed over the classes, as in
# Eq. {eq}`paper-35`. The sum is concave, and Newton's method finds its top in a few steps.
#
# Everything depends on where the imaginary rows go, and how many there are.
#
# - **They follow the pooled table,** that of all classes together. A class that the data say nothing
#   about then looks like everyone else, and the feature drops out of the decision. Spreading them
#   evenly would instead invent rows for values that hardly occur.
# - **Their number comes from the counts.** If a class's records stray from the pool by much more than
#   sampling error, its true table must stray too, and it gets few. If not, it gets many. Where the
#   noise hides the answer, the other classes and features suggest one.
# - **They are held back where they do harm:** under mild noise, and in cells near zero. A small
#   class always keeps about one row's worth of doubt.
#
# The few constants in that last step are the same for all data. We set them by trials on these five
# data sets and some twenty other public ones, so the figures below are not a blind test.
#
# ## The measure
#
# Noise makes any method worse than add-one naive Bayes trained on the same rows *without* noise. Call
# the difference the **excess**. We average it over the noise levels, Models U and R, and the
# samples, always testing on clean rows. Then we divide the default's excess by the paper's: below 1,
# the default wins.


# %% tags=["hide-input"]
stretches = [  # doing nothing is a serious rival only under mild noise
    ([PAPER, BAYES, TRADITIONAL], [t for t in levels if t <= 0.35]),
    ([PAPER, BAYES], [t for t in levels if t > 0.35]),
]


def study(scenario, places, samples):
    """Sweep every data set under both models, and subtract the score without noise."""
    for name, (X, y) in sets.items():

        def run(rivals, at, X=X, y=y, **noise):
            plan = {"repeats": samples, "seed": seed, "tables": False}
            return experiments.sweep(X, y, methods.pick(*rivals), at, **plan, **noise)

        clean = run([TRADITIONAL], [0]).set_index("repeat")
        for letter, family in experiments.MODELS.items():
            noise = dict.fromkeys(places, family)
            found = [run(rivals, at, **noise) for rivals, at in stretches if at]
            rows = pd.concat(found).assign(scenario=scenario, data=name, model=letter)
            rows["excess error"] = rows["repeat"].map(clean["accuracy"]) - rows["accuracy"]
            rows["excess log loss"] = rows["log_loss"] - rows["repeat"].map(clean["log_loss"])
            yield rows.drop(columns="table_error")


def compare(rows):
    """Each method's mean excess, and the default's as a share of the paper's."""
    measures = ["excess error", "excess log loss"]
    means = rows.pivot_table(measures, "data", "method", sort=False)
    if data == "all":
        means.loc["all but nursery, summed"] = means.drop("nursery").sum()
    parts = {measure: means[measure][[PAPER, BAYES]] for measure in measures}
    parts = {
        m: part.assign(ratio=(part[BAYES] / part[PAPER]).where(part.min(axis=1) > 0))
        for m, part in parts.items()
    }
    return (
        pd.concat(parts, axis=1)
        .rename(columns={BAYES: "default"})
        .rename_axis(index=None, columns=[None] * 2)
    )


# %% [markdown]
# ## Noisy features

# %%
features = pd.concat(study("features", ["feature_noise"], repeats))
scores = compare(features)
table(scores)

# %% tags=["hide-input"]
others = "all but nursery, summed"
error, loss = (scores[measure] for measure in ["excess error", "excess log loss"])
if standard:
    checks.finding(
        f"On Nursery the default has {error['ratio']['nursery']:.2f} of the paper's excess error and "
        f"{loss['ratio']['nursery']:.2f} of its excess log loss. Over the other four data sets it has "
        f"{error['ratio'][others]:.2f} and {loss['ratio'][others]:.2f}.",
        holds=[error["ratio"]["nursery"] <= 0.6, loss["ratio"]["nursery"] <= 0.33]
        + [error["ratio"][others] <= 0.76, loss["ratio"][others] <= 0.33],
    )
    plain = sweeps.rounded(loss.loc[["car", "chess", "mushroom"]]).sum(skipna=False)
    say(f"""The gain is uneven. On the House votes the ratio of errors is {error["ratio"]["votes"]:.2f}:
every feature has two values, so most of the damage is done at $t = 0.5$, where nothing is left to
recover. Chess is much the same. The votes' excess log loss is negative, because shrinking cures some of
naive Bayes's usual overconfidence. That flatters the sum: without them, its ratio is
{plain["default"] / plain[PAPER]:.2f}.""")

# %% tags=["hide-input"]
figure, axes = plt.subplots(
    2, len(sets), figsize=(7.8, 4.4), sharex=True, sharey=True, squeeze=False
)
both = features[features["method"] != TRADITIONAL]
for row, letter in zip(axes, experiments.MODELS):
    for ax, name in zip(row, sets):
        part = both[(both["data"] == name) & (both["model"] == letter)]
        plots.curves(part, ax=ax, legend=False, title=name if letter == "U" else "", markersize=2.5)
        ax.set(xlabel="$t$", ylabel=f"accuracy, Model {letter}")
        ax.label_outer()
plots.shared_legend(axes)
show(
    figure,
    "accuracy",
    finding="The default gains most where the matrices are nearly singular.",
    caption=f"Means of {repeats} samples, with bands from the lowest to the highest.",
    alt="Accuracy against the noise level for the paper's method and the default, in one panel "
    "for each data set and noise model.",
)

# %% [markdown]
# ## Noisy labels
#
# The same comparison, with the noise on the labels instead.

# %%
labels = pd.concat(study("labels", ["label_noise"], label_repeats))
table(compare(labels))

# %% [markdown]
# ## Both at once
#
# And with the same level on features and labels alike.

# %%
joint = pd.concat(study("joint", ["feature_noise", "label_noise"], label_repeats))
table(compare(joint))

# %% tags=["hide-input"]
results = pd.concat([features, labels, joint], ignore_index=True)
save_results(results)
if standard:
    ratios = pd.concat([compare(labels), compare(joint)]).xs("ratio", axis=1, level=1)
    ratios = ratios.drop(others)
    checks.finding(
        f"With noisy labels the default mostly mends the probabilities. Where both excesses are positive, its ratio of excess error "
        f"runs from {ratios['excess error'].min():.2f} to {ratios['excess error'].max():.2f}, and "
        f"of excess log loss up to {ratios['excess log loss'].max():.2f}. These rest on "
        f"{label_repeats} samples a level, so they are rougher than those above.",
        holds=[results.notna().all(axis=None), ratios["excess log loss"].max() < 1],
    )

# %% [markdown]
# ## What doubt costs
#
# Most real noise is mild, and there the paper's method, or no correction at all, is hard to beat. A
# default must not lose much to either. Here is its accuracy minus that of the *better* of those two,
# in percentage points, averaged over $t \le 0.35$.

# %% tags=["hide-input"]
mild = results[results["noise_level"] <= 0.35]
if len(mild):
    means = mild.pivot_table("accuracy", ["data", "scenario"], "method", sort=False)
    lead = 100 * (means[BAYES] - means[[PAPER, TRADITIONAL]].max(axis=1)).unstack(sort=False)
    table(lead.rename_axis(columns=None), digits=1)
    checks.finding(
        f"Under mild feature noise the default trails by at most {-lead['features'].min():.1f} points, "
        f"and leads by up to {lead['features'].max():.1f}. In its worst case of all it "
        f"{sweeps.lead(np.min(lead) / 100)}.",
        holds=[results.notna().all(axis=None), lead["features"].min() > -1],
    )

# %% [markdown]
# ## Try it
#
# Run the comparison on your own clean table, which had no part in choosing the constants:
#
# ```bash
# leeway run better_estimator -p data=survey.csv -p target=group --out comparison
# ```
