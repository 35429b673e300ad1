import shutil

import pytest

from leeway import checks
from leeway.companion.command import execute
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
def contents():
    return lambda folder: {p: p.read_bytes() for p in folder.rglob("*") if p.is_file()}
