"""`leeway run`: one chapter with the user's parameters, and its results in the user's folder."""

import sys
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from urllib.parse import quote

import nbformat
import pandas as pd
from nbformat import NotebookNode

from leeway.companion.command import folders, replication
from leeway.companion.command.chapters import CommandError
from leeway.companion.command.execute import ChapterFailed, execute, is_rerun, on_all_cores
from leeway.companion.command.parameters import Values, changed, leaves
from leeway.companion.escaping import write_csv
from leeway.companion.site import standalone


def run(source: Path, values: Values, out: Path, progress: bool = True) -> list[str]:
    """Run a chapter in the working directory, put its files in `out`, and return their names."""
    name, failed = source.stem, f"{source.stem} failed"
    try:
        with folders.replacing(out, name, failed, inputs=_texts(values)) as results:
            notebook = execute(source, values, results, progress)
            _tell(notebook)
            if claims := replication.claims(notebook):
                verdicts = pd.DataFrame(claims)[["where", "statement", "verdict", "measured"]]
                write_csv(verdicts, results / "verdicts.csv")
            if is_rerun(source, values):
                replication.present(notebook, changed(source, values), values)
            nbformat.write(notebook, results / f"{name}.ipynb")
            standalone.write(notebook, results / f"{name}.html", source.parent)
            return folders.files_in(results)
    except ChapterFailed as failure:
        _tell(failure.notebook)
        file = f"{name}.failed.ipynb"
        try:
            with folders.replacing(out, failed) as results:
                nbformat.write(failure.notebook, results / file)
        except CommandError as error:
            raise CommandError(f"{failure}\n{error}") from None
        raise CommandError(f"{failure}\nThe notebook so far is in {out / file}.") from None


def run_grid(source: Path, values: Values, grid: dict[str, Values], out: Path) -> list[str]:
    """Run a chapter for each combination in `grid`, and gather the results and verdicts in `out`.

    `grid` holds the values of each varied parameter, under the text that the user typed for them.
    """
    places = {
        texts: ",".join(f"{name}={quote(text, safe='')}" for name, text in zip(grid, texts))
        for texts in product(*grid.values())
    }
    written = {}

    def run_one(texts: tuple[str, ...]) -> None:
        own = {name: grid[name][text] for name, text in zip(grid, texts)}
        try:
            written[texts] = run(source, values | own, out / places[texts], progress=False)
        except CommandError as error:
            raise CommandError(f"With {places[texts]}: {error}") from None

    with folders.replacing(out, source.stem, inputs=_texts([values, grid])) as gathered:
        on_all_cores([partial(run_one, texts) for texts in places])
        for file in ("results.csv", "verdicts.csv"):
            if found := {key: out / places[key] / file for key in places if file in written[key]}:
                write_csv(_stacked(found, list(grid)), gathered / file)
        pages = [f"{place}/{source.stem}.html" for place in places.values()]
        return pages + folders.files_in(gathered)


def _stacked(files: dict[tuple[str, ...], Path], names: list[str]) -> pd.DataFrame:
    """Stack CSV files, with their keys as the first columns. A name that is taken gets `_2`."""
    tables = {key: pd.read_csv(file, dtype=str, na_filter=False) for key, file in files.items()}
    stacked = pd.concat(tables, names=names).rename(columns={name: f"{name}_2" for name in names})
    return stacked.reset_index(names)


def _texts(values: object) -> list[str]:
    return [value for value in leaves(values) if isinstance(value, str)]


def _tell(notebook: NotebookNode) -> None:
    """Print each of a run's warnings and notes once, for a user who never opens its page."""
    for line in dict.fromkeys(_remarks(notebook)):
        print(line, file=sys.stderr)


def _remarks(notebook: NotebookNode) -> Iterator[str]:
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if output.get("name") == "stderr":
                yield from output.text.splitlines()
            for note in output.get("metadata", {}).get("leeway", {}).get("notes", []):
                yield f"Note: {note}"
