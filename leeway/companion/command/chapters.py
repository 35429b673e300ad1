"""Where the book's sources are, and which chapters it has."""

import json
import re
from pathlib import Path

_HERE = Path(__file__).resolve().parent.parent

#: A wheel carries the book's sources inside the package; a clone has them beside it.
INSTALLED = (_HERE / "sources").is_dir()
ROOT = _HERE / "sources" if INSTALLED else _HERE.parent.parent

#: The tag of the parameters cell in a chapter that is a report on the reader's data.
REPORT = "report"

PARAMETERS_CELL = re.compile(
    r'^# %% [^\n]*tags=(?P<tags>\[[^]]*"parameters"[^]]*\])[^\n]*\n(?P<code>.*?)(?=^# %%|\Z)',
    re.M | re.S,
)


class CommandError(Exception):
    """A failure that the command reports in a few lines, without a traceback."""


def chapters(root: Path, suffix: str = ".py") -> dict[str, Path]:
    """Return each chapter's file by name, in the order of the table of contents."""
    toc = root / "_toc.yml"
    order = toc.read_text("utf-8").split() if toc.exists() else []
    place = {word.removeprefix("notebooks/"): i for i, word in enumerate(order)}
    sources = sorted((root / "notebooks").glob(f"*{suffix}"))
    return {
        path.stem: path for path in sorted(sources, key=lambda p: place.get(p.stem, len(order)))
    }


def find(root: Path, prefix: str) -> Path:
    """Return the source of the one chapter whose name starts with `prefix`."""
    known = chapters(root)
    if prefix in known:
        return known[prefix]
    matches = [name for name in known if name.startswith(prefix)]
    if len(matches) == 1:
        return known[matches[0]]
    problem = "More than one chapter starts" if matches else "No chapter starts"
    raise CommandError(f"{problem} with {prefix!r}. Choose from: {', '.join(matches or known)}.")


def parameter_tags(source: Path) -> list[str]:
    """Return the tags of a chapter's parameters cell, in which it says how to treat it."""
    cell = PARAMETERS_CELL.search(source.read_text("utf-8"))
    return json.loads(cell["tags"]) if cell else []


def title(source: Path) -> str:
    """Return a chapter's first heading."""
    lines = source.read_text("utf-8").splitlines()
    return next((line[4:] for line in lines if line.startswith("# # ")), "")
