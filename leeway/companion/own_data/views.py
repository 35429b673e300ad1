"""The report's sentences, tables and figure, cut down to what a page can hold."""

import json
import shlex
import textwrap

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from leeway.companion.page import say, table, text
from leeway.data.values import NO_FOR_YES
from leeway.methods import BAYES, TRADITIONAL
from leeway.plots import style

from .dataset import Dataset
from .report import LIMITS, OPEN, Report
from .words import clip, count, key, some

ROWS, VALUES, CLASSES = 25, 12, 4
OVERALL = "all rows"


def percents(*shares: float) -> list[str]:
    """Write shares with enough decimals to tell them from 0, from 1 and from each other."""
    gaps = [abs(share - other) for share in shares[:1] for other in (0, 1)] + [10 * np.ptp(shares)]
    least = min(gap for gap in gaps if gap > 1e-9)
    decimals = int(np.clip(-np.floor(np.log10(least)) - 1, 1, 6))
    return [f"{share:z.{decimals}%}" for share in shares]


def percent(share: float) -> str:
    """Write a share."""
    return percents(share)[0]


def interval(estimate: float, lower: float, upper: float) -> str:
    """Write a share with its limits, or a dash if they rule nothing out."""
    if not upper - lower < OPEN:
        return "–"
    return "{} ({} to {})".format(*percents(estimate, lower, upper))


def command(given: dict[str, object]) -> str:
    """Write the command that sets these parameters, as a block of code in Markdown."""
    parts = ["leeway run your_data"]
    for name, value in given.items():
        typed = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        parts.append("-p " + shlex.quote(f"{name}={typed}"))
    return textwrap.indent(" \\\n    ".join(parts), "    ", lambda line: True)


def headline(report: Report, name: str) -> str:
    """Return the value that sums a column up: its yes, or else its commonest."""
    shares = report.overall.loc[name, "estimate"]
    yes = [value for value in shares.index if key(value) in NO_FOR_YES]
    return yes[0] if yes and (len(shares) == 2 or key(yes[0]) != "1") else shares.fillna(0).idxmax()


def answer(report: Report, name: str) -> str:
    """Say in a sentence or two what a column's shares are."""
    value = headline(report, name)
    share, subject = report.overall.loc[name, value], f"**{text(name)}**"
    if name in report.contradicted:
        return f"{subject} could not have come from its declared noise, so distrust its shares."
    if share["upper"] - share["lower"] > OPEN:
        return (
            f"There is too much noise, or there are too few cases, to tell the shares of {subject}."
        )
    words = f"{subject} is *{text(value)}* in **{interval(*share[LIMITS])}** of cases"
    if name in report.declared.written:
        words += f", against {percent(share['recorded'])} as recorded"
    if report.model and name != report.data.target:
        shares = report.by_class(name).xs(value, level="value")
        sure = shares[shares["upper"] - shares["lower"] < OPEN].sort_values("estimate")
        ends = [f"{interval(*row[LIMITS])} for *{text(c)}*" for c, row in sure.iterrows()]
        if len(ends) > 1:
            words += f". By {text(report.data.target)}, that goes from {ends[0]} to {ends[-1]}"
    return f"{words}."


def verdict(scores: pd.DataFrame) -> str:
    """Say what the cross-validation means."""
    model, guess = scores.loc["corrected"], scores.loc["commonest class", "accuracy"]
    if np.isnan(model["accuracy"]):
        return "The labels contradict their declared noise, so no accuracy is claimed."
    if model["upper"] - model["lower"] > OPEN:
        return "The labels' noise leaves too little to measure an accuracy."
    relation = "better than"
    if model["lower"] <= guess:
        relation = "no better than" if model["accuracy"] <= guess else "not clearly better than"
    found = interval(*model[["accuracy", "lower", "upper"]])
    if model["accuracy"] > 1 - 1e-9 > model["agreement"]:  # undoing the noise overshot
        found = f"at least {percent(model['lower'])} (check that label_noise is not overstated)"
    return (
        f"The model finds the class of {found} of held-out rows, which is {relation} guessing "
        f"the commonest class ({percent(guess)})."
    )


def wrong_labels(report: Report) -> str:
    """Say what is known of the wrong labels, and where they are listed."""
    assert report.review
    model, share = report.review.model, percent(report.review.wrong_share)
    likely = count(int((report.review.suspects["probability_wrong"] > 0.5).sum()), "row")
    listed = f"`suspects.csv` starts with the {likely} whose label is more likely wrong than right."
    if not report.declared.estimates:
        return listed
    found = f"About {share} of the labels are wrong, by the estimate in `label_noise.csv`."
    if not model.corrected_:
        found = (
            f"Up to about {share} of the labels are wrong (`label_noise.csv`). There may be none, "
            "since classes that overlap look like noise, and the classes' own intervals allow for "
            "both."
        )
        listed = f"At that limit, {listed}"
    if not model.corrected_:
        found += " That is too little to go by, so the estimates take the labels as recorded."
    return f"{found} {listed}"


def first_rows(frame: pd.DataFrame, noun: str, file: str) -> None:
    """Show the top of a table, and say where the rest is."""
    top = frame.head(ROWS).map(lambda cell: clip(cell, 90) if isinstance(cell, str) else cell)
    table(top.replace(np.inf, "∞"))
    if len(frame) > ROWS:
        say(f"These are the first {ROWS} of {count(len(frame), noun)}; `{file}` has them all.")


def columns_read(data: Dataset) -> pd.DataFrame:
    """Say how each of the file's columns was read."""
    rows: dict[str, list[object]] = {}
    for name, column in data.columns.items():
        if column.left_out:
            rows[name] = [f"left out: {column.left_out}", None, None, ""]
            continue
        role = "categories" if column.edges is None else "numbers, binned"
        values = [
            f"{len(column.values)}",
            f"{data.rows[name].isna().sum()}",
            some(column.values, 3),
        ]
        rows[name] = ["the class" if name == data.target else role, *values]
    index = pd.Index(list(rows), name="column")
    return pd.DataFrame(rows.values(), index, ["read as", "values", "missing", "such as"], object)


def excerpt(report: Report, name: str) -> pd.DataFrame:
    """Return the shares of a column's commonest values: overall, and in the commonest classes."""
    parts = {OVERALL: report.overall.loc[name]}
    if report.model and name != report.data.target:
        sizes = report.overall.loc[report.data.target, "recorded"]
        for label in sizes.index[sizes.index.isin(sizes.nlargest(CLASSES).index)]:
            parts[_heading(report.data, label)] = report.by_class(name).loc[label]
    common = parts[OVERALL]["recorded"].nlargest(VALUES).index
    values = [value for value in report.data.values(name) if value in common]
    return pd.concat({heading: part.reindex(values) for heading, part in parts.items()})


def _heading(data: Dataset, label: str) -> str:
    return f"{clip(data.target, 20)}: {label}"


def side_by_side(name: str, shares: pd.DataFrame) -> None:
    """Show an excerpt as a table, with a column for each class."""
    cells = shares[LIMITS].apply(lambda row: interval(*row), axis=1)
    cells = cells.str.replace("% to ", "–\u2060").str.replace("%)", ")")  # to fit the page
    words = pd.DataFrame({heading: cells[heading] for heading in shares.index.unique(0)})
    words.insert(0, "recorded", shares.loc[OVERALL, "recorded"].map(percent))
    table(words.rename_axis(index=name))


def figure(excerpts: dict[str, pd.DataFrame], clean: Dataset | None = None) -> Figure:
    """Draw some excerpts, a row of panels each; with `clean`, the truth as well."""
    titles = [textwrap.fill(name, 85) for name in excerpts]
    heights = [
        0.24 * len(shares.loc[OVERALL]) + 0.2 * title.count("\n") + 0.85
        for shares, title in zip(excerpts.values(), titles)
    ]
    drawing = plt.figure(figsize=(7.6, sum(heights) + 0.3))
    drawing.subfigures(len(titles) + 1, height_ratios=[0.3, *heights])
    legend, *rows = drawing.subfigs
    for row, title, (name, shares) in zip(rows, titles, excerpts.items()):
        row.suptitle(title, x=0, ha="left", size=10, weight="bold", parse_math=False)
        headings = shares.index.unique(0)
        for ax, heading in zip(np.ravel(row.subplots(1, len(headings), sharey=True)), headings):
            _panel(ax, shares.loc[heading], heading)
            if clean:
                truth = _true_shares(clean, name, heading)[shares.loc[heading].index]
                ax.plot(truth.to_numpy(), range(len(truth)), "|k", ms=11, label="true")
    legend.legend(*ax.get_legend_handles_labels(), loc="center", ncols=3)
    return drawing


def _true_shares(clean: Dataset, name: str, heading: str) -> pd.Series:
    cells = clean.rows[name]
    if heading != OVERALL:
        cells = cells[clean.y.map(lambda label: _heading(clean, label)) == heading]
    return cells.value_counts(normalize=True)


def _panel(ax: Axes, shares: pd.DataFrame, title: str) -> None:
    rows = np.arange(len(shares))
    orange, green = (style(method)["color"] for method in (TRADITIONAL, BAYES))
    ax.hlines(rows, shares["lower"], shares["upper"], color=green, alpha=0.35, linewidth=5)
    ax.plot(shares["recorded"], rows, "s", color=orange, mfc="none", ms=6, label="recorded")
    ax.plot(shares["estimate"], rows, "D", color=green, ms=4, label="recovered")
    ax.set_title(textwrap.fill(title, 18), size=9, parse_math=False)
    ax.set_yticks(rows, [clip(value, 44) for value in shares.index], parse_math=False)
    ax.set_xticks([0, 0.5, 1], ["0", "50", "100%"])
    ax.set(xlim=(-0.06, 1.06), ylim=(len(shares) - 0.4, -0.6))
    ax.grid(axis="y")
