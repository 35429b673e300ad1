"""What a chapter puts on its page: prose, tables and figures. Importing it sets the plot style."""

import base64
import io
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython import get_ipython
from IPython.display import display
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from leeway import checks
from leeway.companion import escaping
from leeway.companion.escaping import text
from leeway.companion.keeping import digest, earlier_folder

#: The output that lets nbval, which ignores pictures, notice a changed figure.
PLOTTED = "application/vnd.leeway.plotted+json"

_CSS_DPI = 96
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555"]

mpl.rcParams.update(
    {
        "figure.figsize": (7.2, 4.0),
        "figure.constrained_layout.use": True,
        "font.size": 10,
        "axes.titlesize": 11,
        "axes.prop_cycle": mpl.rcsetup.cycler(color=_COLOURS),  # Okabe and Ito's, and a grey
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": "#666666",
        "axes.axisbelow": True,
        "grid.color": "#e6e6e6",
        "legend.frameon": False,
        "lines.markersize": 5,
    }
)

if get_ipython():  # A reader needs a warning's words, and not the path of the code that gave it.
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"


def output_dir() -> Path | None:
    """Return the folder for this run's files, or None if the run is to write none.

    `leeway run` names it in the environment variable `LEEWAY_OUT`, and so can whoever starts
    papermill or JupyterLab.
    """
    if not (name := os.environ.get("LEEWAY_OUT")):
        return None
    Path(name).mkdir(parents=True, exist_ok=True)
    return Path(name)


def say(markdown: str) -> None:
    """Show prose that holds computed numbers. If it is true only of the book's, guard the call."""
    display({"text/markdown": markdown}, raw=True)


def notes(items: Iterable[str]) -> None:
    """Show notes in plain text as a list, if there are any. `leeway run` also prints them."""
    if lines := [" ".join(item.split()) for item in items]:
        markdown = "\n".join(f"- {text(line)}" for line in lines)
        record = {"kind": "prose", "notes": lines}
        display({"text/markdown": markdown}, metadata={"leeway": record}, raw=True)


def table(frame: pd.DataFrame | pd.Series, digits: int = 3) -> None:
    """Show every row and column of a table, rounded. Unnamed row numbers are left out."""
    frame = pd.DataFrame(frame)

    def cell(value: object) -> str:
        if isinstance(value, float | np.floating) and not np.isnan(value):
            # The first rounding keeps residue from deciding which way an exact half goes.
            return f"{round(float(value), digits + 6):z.{digits}f}"
        return "–" if value is None or pd.isna(value) is True else str(value)

    cells = frame.astype(object).map(cell)
    index = frame.index.names != [None] or not pd.api.types.is_integer_dtype(frame.index)
    if index and cells.index.nlevels == 1 and cells.columns.names == [None]:
        cells = cells.rename_axis(index=None, columns=cells.index.name)  # one header row, not two
    with pd.option_context("display.max_colwidth", None):
        html = cells.to_html(index=index, border=0, classes="tex2jax_ignore mathjax_ignore")
        plain = cells.to_string(index=index)
    display({"text/html": html, "text/plain": plain}, raw=True)


def show(drawing: Any, name: str, *, caption: str, alt: str, finding: str = "") -> None:
    """Show a figure with its caption, and save it as `name`.png if the run writes files.

    Parameters
    ----------
    drawing : Figure, Axes, array of Axes or seaborn grid
        What to show: always the whole figure.
    name : str
        Letters, digits, `_` and `-`, unique in the chapter.
    caption : str
        The data and what the marks mean, in Markdown.
    alt : str
        What the picture looks like, in plain text, for readers who cannot see it.
    finding : str, optional
        What the book's run shows. It opens the caption, and a re-run leaves it out.
    """
    if not re.fullmatch(r"[\w-]+", name):
        raise ValueError(f"A figure's name holds only letters, digits, _ and -, not {name!r}.")
    if checks.rerun:
        alt = f"In the book's own run: {alt}"
    elif finding:
        caption = f"**{finding}** {caption}"
    figure = (drawing.flat[0] if isinstance(drawing, np.ndarray) else drawing).figure
    plotted = _fingerprint(figure)
    buffer = io.BytesIO()
    figure.savefig(
        buffer, format="png", dpi=2 * _CSS_DPI, bbox_inches="tight", metadata={"Software": None}
    )
    plt.close(figure)
    png = buffer.getvalue()
    if folder := output_dir():
        with _saving(folder / f"{name}.png") as draft:
            draft.write_bytes(png)
    pixels = int.from_bytes(png[16:20])  # the width, in the PNG header
    display(
        {"image/png": base64.b64encode(png).decode(), "text/plain": alt, PLOTTED: plotted},
        metadata={"image/png": {"width": pixels // 2}, "leeway": {"kind": "figure", "name": name}},
        raw=True,
    )
    display({"text/markdown": caption}, metadata={"leeway": {"kind": "caption"}}, raw=True)


def save_results(frame: pd.DataFrame) -> None:
    """Write an experiment's tidy table to results.csv, if the run writes files."""
    if folder := output_dir():
        named = [name for name in frame.index.names if name is not None]
        write_csv(frame.reset_index(named) if named else frame, folder / "results.csv")


def write_csv(
    frame: pd.DataFrame, path: Path, *, digits: int | None = None, encoding: str = "utf-8"
) -> None:
    """Write a table as `leeway.companion.escaping.write_csv` does, at no other file's cost."""
    with _saving(path) as draft:
        escaping.write_csv(frame, draft, digits, encoding)


_saved: dict[Path, str] = {}  # the hash of each file that this kernel wrote
_earlier: dict[Path, Path] = {}  # for each output folder, where this kernel moved others' files


@contextmanager
def _saving(path: Path) -> Iterator[Path]:
    """Provide a draft, which takes the name `path` once it is whole.

    `leeway run` gives a chapter an empty folder, but LEEWAY_OUT may name one with results in it.
    """
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        yield draft
        new = digest(draft)
        if path.exists() and digest(path) not in (new, _saved.get(path)):
            _move_aside(path)
        draft.replace(path)
        _saved[path] = new
    finally:
        draft.unlink(missing_ok=True)


def _move_aside(path: Path) -> None:
    folder = _earlier.get(path.parent)
    if not folder or (folder / path.name).exists():
        folder = _earlier[path.parent] = earlier_folder(path.parent)
    folder.mkdir(exist_ok=True)
    path.rename(folder / path.name)
    notes([f"The {path.name} that was in the output folder is now in {folder.name}."])


def _fingerprint(figure: Figure) -> dict[str, str | list[float]]:
    """Sum up each panel by its words and by sums that move when any plotted number does."""
    words, sums = [], []
    for ax in figure.axes:
        words += [ax.get_title(), ax.get_title("left"), ax.get_xlabel(), ax.get_ylabel()]
        if legend := ax.get_legend():
            words += [label.get_text() for label in legend.get_texts()]
        values = np.empty(0)
        for part in _plotted(ax):
            values = np.append(values, np.ma.filled(np.ma.asarray(part, float), np.nan))
        # arcsinh keeps a large coordinate from drowning a small one.
        values = np.nan_to_num(np.arcsinh(values), nan=-1, posinf=9, neginf=-9)
        sums += [values.sum(), np.dot(values, np.cos(np.arange(values.size)))]
    return {"words": " | ".join(filter(None, words)), "sums": [round(s, 6) + 0.0 for s in sums]}


def _plotted(ax: Any) -> Iterator[object]:
    """Yield the numbers drawn on a panel, but none that depend on fonts or layout."""
    yield from (line.get_xydata() for line in ax.lines)
    yield from (image.get_array() for image in ax.images)
    for collection in ax.collections:
        yield collection.get_offsets()
        yield from (path.vertices for path in collection.get_paths())
        if collection.get_array() is not None:
            yield collection.get_array()
    for patch in ax.patches:
        if not isinstance(patch, FancyArrowPatch):
            yield patch.get_patch_transform().transform(patch.get_path().vertices)
    for label in ax.texts:
        yield label.get_unitless_position()
        yield [x for x in getattr(label, "xy", ()) if isinstance(x, int | float)]
    for child in ax.child_axes:
        yield from _plotted(child)
