"""`leeway run`: one chapter with the user's parameters, and its results in the user's folder."""

import ast
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from leeway.companion.command import folders
from leeway.companion.command.chapters import CommandError
from leeway.companion.command.execute import ChapterFailed, execute, read_source
from leeway.companion.command.parameters import Values, leaves
from leeway.companion.site import listing, standalone


def run(source: Path, values: Values, out: Path) -> list[str]:
    """Run a chapter in the working directory, put its files in `out`, and return their names."""
    name, failed = source.stem, f"{source.stem} failed"
    folders.require_free(out, _expected_files(source), name, failed)
    _require_no_input_in(out, values)
    try:
        with folders.replacing(out, name, failed) as results:
            notebook = execute(source, values, results)
            _tell(notebook)
            nbformat.write(notebook, results / f"{name}.ipynb")
            (results / f"{name}.html").write_text(standalone.render(notebook, values), "utf-8")
            return folders.files_in(results)
    except ChapterFailed as failure:
        _tell(failure.notebook)
        file = f"{name}.failed.ipynb"
        try:
            with folders.replacing(out, failed) as results:
                nbformat.write(failure.notebook, results / file)
        except (CommandError, OSError) as error:
            raise CommandError(f"{failure}\n{error}") from None
        raise CommandError(f"{failure}\nThe notebook so far is in {out / file}.") from None


def _expected_files(source: Path) -> list[str]:
    """Name the files of a run, as far as the chapter's code shows them before it runs."""
    names = [f"{source.stem}.ipynb", f"{source.stem}.html"]
    cells = [cell.source for cell in read_source(source).cells if cell.cell_type == "code"]
    for statement in (statement for cell in cells for statement in listing.statements(cell)):
        for node in ast.walk(statement):
            match node:
                case ast.Call(ast.Name("show"), [_, ast.Constant(str(figure))]):
                    names.append(f"{figure}.png")
                case ast.Call(ast.Name("save_results")):
                    names.append("results.csv")
    return names


def _require_no_input_in(out: Path, values: Values) -> None:
    """Refuse a run that reads an earlier result, which it might then replace."""
    texts = [value for value in leaves(values) if isinstance(value, str)]
    for name in folders.written(out):
        if any(_mentions(text, out / name) for text in texts):
            raise CommandError(f"{out / name} is an input of this run. Choose another --out.")


def _mentions(text: str, file: Path) -> bool:
    """Whether `text` is a path to `file`, or holds one, as `{age: out/matrix.csv}` does."""
    ends = [found.end() for found in re.finditer(re.escape(file.name), text)]
    paths = {text} | {text[start:end] for end in ends for start in range(end)}
    return any(os.path.realpath(os.path.expanduser(p)) == os.path.realpath(file) for p in paths)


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
