import shutil
import warnings

import matplotlib.pyplot as plt
import pytest
from nbformat.v4 import new_output

from leeway import checks
from leeway.companion import page
from leeway.companion.command import execute, run
from leeway.companion.command.chapters import ROOT
from leeway.companion.command.cli import main

HEAD = """# %% [markdown]
# # Demo: a small chapter

# %% tags=["parameters"]
count: int = 2  # How many [0, 10]
data: str | None = None  # A file

"""
TOC = """format: jb-book
root: book/index
parts:
  - caption: Chapters
    chapters:
"""


class Book:
    """A scratch book, with the real configuration and chapters that a test writes."""

    def __init__(self, root):
        self.root = root
        (root / "notebooks").mkdir(parents=True)
        shutil.copytree(ROOT / "book" / "_static", root / "book" / "_static")
        shutil.copy(ROOT / "_config.yml", root)
        (root / "book" / "index.md").write_text("# Front\n")
        (root / "_toc.yml").write_text(TOC)

    def chapter(self, *cells, name="demo"):
        source = self.root / "notebooks" / f"{name}.py"
        if not source.exists():
            with (self.root / "_toc.yml").open("a") as toc:
                toc.write(f"      - file: notebooks/{name}\n")
        cells = [cell if cell.startswith("# %%") else f"# %%\n{cell}" for cell in cells]
        source.write_text(HEAD + "\n\n".join(cells) + "\n", "utf-8")
        return source

    def leeway(self, *words):
        main([*map(str, words), "--book", str(self.root)])

    def refusal(self, *words):
        with pytest.raises(SystemExit) as stop:
            self.leeway(*words)
        assert isinstance(stop.value.code, str)  # a message, and so exit status 1
        return stop.value.code


@pytest.fixture(autouse=True)
def unmarked(monkeypatch):
    """Undo what a chapter that ran in this process has set."""
    monkeypatch.setattr(checks, "rerun", False)


@pytest.fixture
def book(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Book(tmp_path / "root")


@pytest.fixture
def no_kernel(monkeypatch):
    monkeypatch.setattr(execute, "Kernel", lambda *_: pytest.fail("A kernel was started."))


@pytest.fixture
def in_process(monkeypatch):
    """Let `leeway run` execute cells here, as a kernel is slower to start than a small run."""
    outputs = []

    def display(data, metadata=None, raw=True):
        outputs.append(new_output("display_data", data, metadata=metadata or {}))

    def run_cells(source, values, out, progress=False):
        rerun = execute.is_rerun(source, values)
        monkeypatch.setattr(checks, "rerun", rerun)
        monkeypatch.setenv("LEEWAY_RERUN", "yes" if rerun else "no")
        monkeypatch.setenv("LEEWAY_OUT", str(out))
        notebook, names = execute.read_source(source), {"__name__": "__main__"}
        with warnings.catch_warnings(), plt.rc_context():
            warnings.showwarning = lambda message, *_: outputs.append(
                new_output("stream", name="stderr", text=str(message))
            )
            for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
                outputs.clear()
                exec(cell.source, names)
                cell.outputs = outputs.copy()
                if "parameters" in cell.metadata.get("tags", []):
                    names |= values
        return notebook

    monkeypatch.setattr(page, "display", display)
    monkeypatch.setattr(checks, "display", display)
    monkeypatch.setattr(run, "execute", run_cells)
    yield run_cells
    plt.close("all")


@pytest.fixture
def contents():
    return lambda folder: {p: p.read_bytes() for p in folder.rglob("*") if p.is_file()}
