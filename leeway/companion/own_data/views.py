"""The report's sentences, tables and figure, cut down to what a page can hold."""

import json
import shlex
import textwrap

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from leeway.companion.page import say, table, text
from leeway.data.values import NO_FOR_YES

from .dataset import Dataset
from .report import LIMITS, Report
from .words import clip, count, key, some

ROWS, VALUES, CLASSES = 25, 12, 4
OVERALL = "all rows"


def percents(*shares: float) -> list[str]:
    """Write a share and its limits with enough decimals to tell the limits apart."""
    width = np.nan_to_num(np.ptp(shares)) or 1
    decimals = int(np.clip(-np.floor(np.log10(width)) - 1, 1, 4))
    return [f"{share:z.{decimals}%}" for share in shares]


def interval(estimate: float, lower: float, upper: float) -> str:
    """Write a share with its limits, if it has any, or a dash if they rule nothing out."""
    if np.isnan(estimate) or upper - lower > 0.999:
        return "–"
    words = percents(estimate, lower, upper)
    return words[0] if np.isnan(lower) else "{} ({} to {})".format(*words)


def command(given: dict[str, object]) -> str:
    """Write the command that sets these parameters, as a block of code in Markdown."""
    parts = ["leeway run your_data"]
    for name, value in given.items():
        typed = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        parts.append("-p " + shlex.quote(f"{name}={typed}"))
    return textwrap.indent(" \\\n    ".join(parts), "    ", lambda line: True)


def answer(report: Report, name: str) -> str:
    """Give the share of a column's yes, or else of its commonest value, and say what was undone."""
    shares, subject = report.overall.loc[name], f"**{text(name)}**"
    yes = [v for v in shares.index if key(v) in NO_FOR_YES and (len(shares) == 2 or key(v) != "1")]
    usual = yes[0] if yes else shares["estimate"].fillna(0).idxmax()
    value = getattr(report.noise_of(name), "positive", None) or usual
    if name in report.contradicted:
        return f"{subject} could not have come from its declared noise, so distrust its shares."
    if (found := interval(*shares.loc[value, LIMITS])) == "–":
        return (
            f"There is too much noise, or there are too few cases, to tell the shares of {subject}."
        )
    words = f"{subject} is *{text(value)}* in **{found}** of cases"
    if report.noise_of(name):
        words += f", against {shares.loc[value, 'recorded']:.1%} as recorded. The noise was undone"
        words += f" over {count(len(shares), 'value')}: {text(some(shares.index))}"
    return f"{words}."


def verdict(scores: pd.DataFrame) -> str:
    """Say what the cross-validation means."""
    model, guess = scores.loc["corrected"], scores.loc["commonest class", "accuracy"]
    if (found := interval(*model[["accuracy", "lower", "upper"]])) == "–":
        return (
            "The labels contradict their noise, or it leaves too little, so no accuracy is claimed."
        )
    if model["accuracy"] > 1 - 1e-9 > model["agreement"]:  # undoing the noise overshot
        found = "nearly all (check that label_noise is not overstated)"
    return (
        f"The model finds the class of {found} of held-out rows, where guessing the commonest "
        f"class finds {guess:.1%}."
    )


def wrong_labels(report: Report) -> str:
    """Say how many labels are wrong, by the estimate."""
    assert report.review
    model = report.review.model
    wrong = 1 - np.diag(model.noise_limit_) @ model.class_prior_
    share = "under 1%" if wrong < 0.01 else f"about {wrong:.0%}"
    if model.corrected_:
        return f"**{share.capitalize()} of the labels are wrong,** by the estimate below."
    return (
        "**The data do not prove that any label is wrong,** so every figure here takes the labels "
        f"as recorded. If all overlap between the classes were noise, {share} would be, as below."
    )


def first_rows(frame: pd.DataFrame, noun: str, file: str, most: int = ROWS) -> None:
    """Show the top of a table, and say where the rest is."""
    table(frame.head(most).replace(np.inf, "∞"), digits=2)
    if len(frame) > most:
        say(f"These are the first {most} of {count(len(frame), noun)}; `{file}` has them all.")


def columns_read(data: Dataset) -> pd.DataFrame:
    """Say how each of the file's columns was read."""
    rows: dict[str, list[object]] = {}
    for name, column in data.columns.items():
        role = "categories" if column.edges is None else "numbers, binned"
        rows[name] = [f"left out: {column.left_out}", None, None, ""]
        if not column.left_out:
            role = "the class" if name == data.target else role
            missing = data.rows[name].isna().sum()
            rows[name] = [role, len(column.values), missing, some(column.values, 3)]
    index = pd.Index(list(rows), name="column")
    return pd.DataFrame(rows.values(), index, ["read as", "values", "missing", "such as"], object)


def excerpt(report: Report, name: str) -> pd.DataFrame:
    """Return the shares of a column's commonest values: overall, and in the commonest classes."""

    def commonest(column: str, most: int) -> pd.Index:
        sizes = report.overall.loc[column, "recorded"]
        return sizes.index[sizes.index.isin(sizes.nlargest(most).index)]

    parts, target = {OVERALL: report.overall.loc[name]}, report.data.target
    for label in commonest(target, CLASSES) if target and target != name else ():
        parts[f"among {label}"] = report.by_class(name).loc[label]
    return pd.concat({who: part.reindex(commonest(name, VALUES)) for who, part in parts.items()})


def in_numbers(name: str, shares: pd.DataFrame) -> None:
    """Show an excerpt as a narrow table, with the classes below each value."""
    rows = [
        (value if who == OVERALL else f"↳ {who}", row["recorded"], interval(*row[LIMITS]))
        for value in shares.loc[OVERALL].index
        for who, row in shares.xs(value, level=1).iterrows()
    ]
    frame = pd.DataFrame(rows, columns=["answer", "recorded", "estimate"])
    say(f"**{text(name)}**")
    table(frame.assign(recorded=frame["recorded"].map("{:.1%}".format, na_action="ignore")))


def figure(excerpts: dict[str, pd.DataFrame], clean: Dataset | None = None) -> Figure:
    """Draw some excerpts, a panel each; with `clean`, the true overall shares as well."""
    titles = [textwrap.fill(clip(name, 200), 55) for name in excerpts]
    heights = [0.13 * len(own) + 0.3 * len(own.loc[OVERALL]) + 0.9 for own in excerpts.values()]
    drawing = plt.figure(figsize=(5.4, sum(heights) + 1))
    drawing.subfigures(len(titles) + 1, height_ratios=[1, *heights])
    top, *rows = drawing.subfigs
    for row, title, (name, shares) in zip(rows, titles, excerpts.items()):
        row.suptitle(title, x=0, ha="left", size=10, weight="bold", parse_math=False)
        ax, groups, values = row.subplots(), shares.index.unique(0), shares.loc[OVERALL].index
        places = np.arange(len(values)) * (len(groups) + 1)
        for k, who in enumerate(groups):
            own, colour = shares.loc[who], f"C{k}"
            ax.hlines(places + k, own["lower"], own["upper"], color=colour, alpha=0.35, linewidth=5)
            ax.plot(own["recorded"], places + k, "s", color="#777777", mfc="none")
            ax.plot(own["estimate"], places + k, "oD^vP"[k], color=colour, label=clip(who))
        if clean:
            ax.plot(clean.rows[name].value_counts(normalize=True)[values], places, "|k", ms=11)
        names = [textwrap.fill(clip(value, 70), 26) for value in values]
        ax.set_yticks(places + (len(groups) - 1) / 2, names, size=9, parse_math=False)
        ax.set_xticks([0, 0.25, 0.5, 0.75, 1], ["0", "25", "50", "75", "100%"])
        ax.set(xlim=(-0.04, 1.04), ylim=(places[-1] + len(groups), -1))
    for label in top.legend(*ax.get_legend_handles_labels(), loc="center", fontsize=9).get_texts():
        label.set_parse_math(False)
    return drawing
