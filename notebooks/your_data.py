# %% [markdown]
# # Your data

# %% tags=["parameters", "hide-cell", "report"]
data: str | None = None  # A file, or a bundled data set to add noise to; None is the example
target: str | None = None  # Class column, by name or position, or none; by default the last
feature_noise: float | str | dict | None = None  # A number, design, matrix file or {column: noise}
label_noise: float | str | None = (
    None  # Noise in the class column: a number, design, file or estimate
)
counts: str | None = None  # Column that says how many cases each row stands for
weights: str | None = None  # Column of sampling weights
strata: str | None = None  # Column of sampling strata
clusters: str | None = None  # Column of the units that were sampled, such as schools
groups: str | None = None  # Column that tells which rows are one case
predict: str | None = None  # File of rows to classify
test_noise: float | str | dict | None = None  # Noise in those rows: 0, same, or as feature_noise
ignore: list[str] = []  # Columns to leave out
categorical: list[str] = []  # Columns to take as categories, whatever they look like
numeric: list[str] = []  # Columns to bin as numbers, whatever they look like
categories: str | dict | None = None  # All the possible values of some columns, as a mapping
missing: list[str] = ["?"]  # What stands for a missing cell, besides an empty one and NA
sheet: str | None = None  # Sheet to read, in a workbook that has several
header: bool | None = None  # Whether the files start with column names; None works it out
skip_lines: list[int] = []  # Lines of the data file to leave out, counted from 1
separator: str | None = None  # A character, or tab or space; None works it out
encoding: str | None = None  # Such as cp1250; None works it out
decimal: str | None = None  # Decimal mark; None works it out [point, comma]
bins: int = 10  # Bins for a column of numbers [2, 100]
method: str = "bayes"  # The classifier's estimator [bayes, mle, paper]
level: float = 0.95  # Confidence level of the intervals [0.5, 0.999]
folds: int = 5  # Folds of the cross-validation [2, 20]
shown: int | None = None  # Columns whose shares are shown; None is the noisy ones [1, 5000]
seed: int = 0  # Seed of the folds and of simulated noise [0, 4294967295]

# %% tags=["hide-cell"]
import warnings
from dataclasses import fields

import pandas as pd

from leeway.companion.command.chapters import ROOT, find
from leeway.companion.command.parameters import declared
from leeway.companion.own_data import dataset, specs, views
from leeway.companion.own_data.options import Options
from leeway.companion.own_data.predictions import Predictions
from leeway.companion.own_data.report import LIMITS, MAX_VALIDATED, Report, simulate
from leeway.companion.own_data.words import count, some
from leeway.companion.page import notes, output_dir, save_results, say, show, table, text, write_csv
from leeway.noise import Compatibility

# A script that the figure's font lacks still appears in the tables.
warnings.filterwarnings("ignore", "Glyph .* missing from font|.* does not support .* natively")

parameters = declared(find(ROOT, "your_data")).values()
given = {p.name: globals()[p.name] for p in parameters if globals()[p.name] != p.default}
example = data is None
if example and (feature_noise, label_noise, predict) == (None, None, None):
    feature_noise = "{health: random(0.4), has_nurs: random(0.4), parents: randomized_response(2)}"
    label_noise, predict, test_noise = 0.1, "nursery", 0 if test_noise is None else test_noise
data = data or "nursery"
options = Options(**{option.name: globals()[option.name] for option in fields(Options)})

# %% tags=["hide-cell"]
# papermill_description=Reading_the_file
rows = dataset.load(data, options)
clean = rows if dataset.is_bundled(data) else None
noise = specs.declare(rows, simulated=bool(clean))
if clean:
    rows = simulate(clean, noise, seed)

# %% tags=["hide-cell"]
# papermill_description=Undoing_the_noise
report = Report(rows, noise, method, level, seed)
noise = report.declared

# %% tags=["hide-cell"]
# papermill_description=Classifying
result = Predictions(report, predict) if predict else None
scores = report.cross_validate(folds, seed) if rows.target else None

# %% tags=["hide-input"]
# papermill_description=Writing_the_report
if example:
    say("""
What would your table have shown without the noise? Give this chapter a file and say how it was
blurred. It recovers the true shares with error bars, measures how well they classify, and labels
new rows. You write no code:

```bash
leeway run your_data -p data=survey.csv -p feature_noise=0.2 --out report
```

The folder `report` then holds this page, computed from your file. No file was given here, so what
follows is an example: the Nursery data, with noise added to some columns and to the class.

## The answer
""")

source = f"**{text(rows.sheet.source)}** holds {count(rows.copies.sum(), 'case')}"
if weights:
    source += f", weighted by {text(weights)}"
if clean:
    source += ", which are clean, so the declared noise was added to them first"
say(f"{source}.")

# %% tags=["hide-input"]
if noise.estimates:
    say(
        f"""{views.wrong_labels(report)} Each column is a true class, and shows how it gets recorded."""
    )
    views.first_rows(report.review.model.noise_limit_.iloc[:, :12], "row", "label_noise.csv", 12)
if report.review:
    say("Check these lines first. They have the most doubtful labels:")
    views.first_rows(report.review.table().iloc[:, :3], "line", "suspects.csv", 5)
    say("""Mistakes that follow the other columns, such as one site giving all its rows one label, look
like truth and cannot be seen. [When nobody knows the noise](unknown_noise.ipynb) explains the method.""")

# %% tags=["hide-input"]
noisy = sorted(noise.written, key=lambda name: name == rows.target)
undone = "With the noise undone, and" if noise.features or noise.labels else "As recorded, and"
say(f"{undone} with {100 * level:g}% intervals:")
leading = noisy[:12] or ([rows.target] if rows.target else list(rows.X)[:3])
say("\n".join(f"- {views.answer(report, name)}" for name in leading))
if noisy[12:]:
    say("The other noisy columns follow below.")

if rows.target:
    role = f"The class is **{text(rows.target)}**"
    if not target:
        role += " (the last column, taken by default; `target` names another, or `none`)"
    if rows.target not in noise.written:
        role += ", and it is taken as free of noise (set `label_noise` if it is not)"
    say(f"{role}. {views.verdict(scores)}")
elif len(rows.columns) > 1 and not target:
    say("No column is taken for a class. To compare groups, name their column with `target`.")
if not example:
    say(f"This page was made by\n\n{views.command(given)}")

doubts = list(report.notes)
if report.contradicted:
    doubts.append(
        f"The counts in {some(sorted(report.contradicted))} could not have come from the declared "
        "noise: some values are rarer than that noise alone would make them. Check the noise, and "
        "the values under What was read."
    )
if noise.features and rows.target and not (target or label_noise):
    doubts.append(
        f"{rows.target!r}, the last column, is taken as the class and as free of noise. If it is one "
        "more noisy question, set target=none."
    )
if rows.target and rows.held_together is not None:
    doubts.append("The classifier does not allow for clusters, so its figures have no intervals.")
notes(dict.fromkeys(doubts))

# %% [markdown]
# ## What was read
#
# Check this part before you quote a number. A stray spelling would count as one more value, and
# the number of values decides a column's noise matrix.

# %% tags=["hide-input"]
if rows.sheet.headings is None:
    say("The file has no header, so its columns are named by position.")
read = views.columns_read(rows)
views.first_rows(read, "column", "columns.csv")
notes(dict.fromkeys(rows.sheet.notes))

# %% [markdown]
# ## The shares

# %% tags=["hide-input"]
names = list(report.signal.index[: shown or min(len(noise.features), 50) or 3])
excerpts = {name: views.excerpt(report, name) for name in names}
caption = f"Each value's share, with its {100 * level:g}% interval. Grey squares are the shares as recorded."
if clean:
    caption += " Black ticks mark the overall shares before the noise was added."
show(
    views.figure(dict(list(excerpts.items())[:6]), clean),
    "tables",
    caption=caption,
    alt="Dot plots of each value's share, overall and in each class, as recorded and as recovered.",
)

# %% tags=["hide-input"]
say("""The same in numbers. No share is smoothed, and a dash means that the rows rule no share out. An
interval allows for sampling error, and takes the declared noise to be right. Four times as many cases
would about halve it; if the noise comes from an audit, that must grow too.""")
for name, shares in excerpts.items():
    views.in_numbers(name, shares)
if rows.target:
    views.in_numbers(rows.target, views.excerpt(report, rows.target))

remarks = []
if any(len(rows.columns[name].values) > views.VALUES for name in names):
    remarks.append("Only the commonest values are shown; `prevalence.csv` has them all.")
if rows.target and len(rows.columns[rows.target].values) > views.CLASSES:
    remarks.append("Only the commonest classes are shown; `by_class.csv` has them all.")
if hidden := [name for name in report.signal.index if name not in names]:
    remarks.append(
        f"Not shown: {text(some(hidden, 12))}; `-p shown={len(report.signal)}` shows all."
    )
if remarks:
    say(" ".join(remarks))

# %% [markdown]
# ## What the noise leaves

# %% tags=["hide-input"]
views.first_rows(report.signal, "column", "columns.csv")
if noise.labels and not noise.estimates:
    words = f"The class has the noise {text(noise.written[rows.target])}"
    if not isinstance(noise.labels, Compatibility):  # whose privacy depends on the class prior
        words += f", with epsilon {noise.labels.epsilon(rows.y.cat.categories):.2f}".replace(
            "inf", "∞"
        )
    say(f"{words}.")
if len(noise.features) > 1:
    budget = f"{report.signal.loc[list(noise.features), 'epsilon'].sum():.2f}".replace("inf", "∞")
    say(f"The epsilons of the noisy columns add up to {budget} for one row.")
say("""
**Epsilon** is the local differential privacy of one cell. Smaller is more private; ∞ means that
some recorded value rules a true one out.
""")
if rows.target:
    say("""
**Signal** is the least share of a true difference that survives the noise, the labels' too. At 0.5
you need about four times the rows for the same precision; at 0 no number is enough.
**Information** is what the recovered column tells about the class, in bits. **Status** is *exact*
if undoing the noise gave valid probabilities, and *constrained* if some had to be kept from going
negative, as is usual when a class seldom shows a value.
""")

# %% tags=["hide-input"]
if rows.target:
    say("## How well it classifies")
    save_results(scores)
    table(scores.drop(columns=["rows"] if noise.labels else ["rows", "agreement"]))
    tested = scores["rows"].iloc[0]
    drawn_at_random = " drawn at random" if tested == MAX_VALIDATED else ""
    say(
        f"This is {min(folds, tested)}-fold cross-validation on {count(tested, 'case')}{drawn_at_random}."
    )
if noise.labels:
    say(
        "*Agreement* counts matches with the recorded labels, some of which are wrong, so even a "
        "perfect classifier would fall short. *Accuracy* undoes the label noise, and estimates how "
        "often the true class is found."
    )
if rows.target and noise.features:
    say(
        "The held-out rows are as noisy as the rest, so this is the accuracy **on noisy rows**. "
        "There, traditional naive Bayes often does as well, since it learns the very shares that "
        "it will meet. The correction pays in the shares, and on rows that are clean or have other "
        "noise; to measure that takes such rows, with labels, as `predict`."
    )

# %% tags=["hide-input"]
if result:
    state = f"having noise in {count(len(noise.test), 'column')}" if noise.test else "clean"
    words = f"**{text(result.sheet.source)}** has {count(len(result.rows), 'row')}, classified as {state}."
    if clean and predict == data:
        words += " They are the training rows before the noise."
    if len(right := result.agreement()):
        words += f" Of the {len(right):,} with a label, {right.mean():.1%} get that label."
    say(f"## Predictions\n\n{words}")
    best = result.added.iloc[:, :1].assign(probability=result.added.iloc[:, 1:].max(axis=1))
    views.first_rows(best.rename_axis("line"), "line", "predictions.csv", 5)
    notes(result.sheet.notes)

# %% [markdown]
# ## The files of a run

# %% tags=["hide-input"]
files = {
    "prevalence.csv": ("each column's overall shares, with intervals", report.overall[LIMITS]),
    "columns.csv": ("how each column was read, and its noise", read.join(report.signal)),
}
if rows.target:
    by_class = {name: report.by_class(name) for name in dict.fromkeys([*names, *noise.features])}
    files |= {
        "by_class.csv": (
            "the noisy and the shown columns' shares in each class",
            pd.concat(by_class, names=["column"]),
        ),
        "classes.csv": ("each class's share", report.classes()),
        "tables.csv": ("the classifier's own tables, which are smoothed", report.tables()),
    }
if report.review:
    files["suspects.csv"] = ("the lines, by the chance of a wrong label", report.review.table())
if noise.estimates:
    matrix = report.review.model.noise_limit_
    files["label_noise.csv"] = ("the estimated matrix, as `label_noise` takes it", matrix)
holds = {file: what for file, (what, _) in files.items()}
if rows.target:
    holds["results.csv"] = "the cross-validation"
if result:
    holds["predictions.csv"] = "the rows of `predict`, with a class and its probabilities"
say("\n".join(f"- `{file}`: {what}" for file, what in holds.items()))

if folder := output_dir():
    for file, (_, frame) in files.items():
        write_csv(frame.reset_index(allow_duplicates=True), folder / file, digits=6)
    if result:
        result.write(folder / "predictions.csv")

# %% tags=["hide-input"]
if example:
    say("""
With plain papermill or JupyterLab, name their folder in the environment variable `LEEWAY_OUT`.
[Files and noise](../book/files.md) lists the formats, the ways to state noise, and the limits.

## Try it

Before you field a survey, see what a design would cost on a bundled data set:

```bash
leeway run your_data -p data=votes -p "feature_noise=warner(0.7)" --out warner
```
""")
