import subprocess
import sys
from pathlib import Path

from bs4 import BeautifulSoup

CHAPTER = (
    "# %% [markdown]\n# $$ a \\\\ b $$ (paper-9)\n#\n# $$ c $$ (ours)",
    """# %% tags=["hide-cell"]
import matplotlib.pyplot as plt

from leeway import checks
from leeway.companion.page import say, show""",
    '# %% tags=["hide-output"]\nprint("long")',
    'say(f"There are {count} of them.")',
    'show(plt.subplots()[1], "axes", caption="Just $x$.", alt="Empty: \\"axes\\"")',
    'checks.claim("Section 4", "It rises.", "See [it](demo.ipynb).", {"a": True, "b": False}, '
    '"partly", fails=["b"])',
)
FRONT = """# Front

See {eq}`paper-9` and {eq}`ours`.

<!-- generated: claims -->

<!-- figure: demo axes -->

<!-- computed: sys:getdefaultencoding -->
"""


def build(book, *options):
    """Build in a process of its own, since Sphinx leaves its mark on docutils."""
    command = [
        sys.executable,
        "-c",
        "from leeway.companion.command.cli import main; main()",
        "build",
    ]
    return subprocess.run([*command, *options, "--book", book.root], capture_output=True, text=True)


def article(path):
    return BeautifulSoup(Path(path).read_text("utf-8"), "html.parser").article


def test_a_build_and_the_failures_after_it(book, contents):
    book.chapter(*CHAPTER)
    (book.root / "book/index.md").write_text(FRONT)
    sources = contents(book.root)
    done = build(book)
    assert done.returncode == 0, done.stderr
    assert contents(book.root) == sources

    chapter = article("_build/html/notebooks/demo.html")
    assert [number.text for number in chapter.select(".eqno")] == ["(9)#", "(a)#"]
    assert "There are 2 of them." in chapter.text and "say(" not in chapter.text
    assert chapter.select_one("details").find_next("details").summary.text.split()[0] == "Set-up"
    assert "All the numbers" in chapter.select_one("details:has(.output)").summary.text
    front = article("_build/html/book/index.html")
    assert "See (9) and (a)." in front.text and "utf-8" in front.text
    assert "It rises." in front.select_one(".claim.partly").text
    assert chapter.find(id=front.select(".claim a")[-1]["href"].partition("#")[2])
    for page in (chapter, front):
        assert page.figure.img["alt"] == 'Empty: "axes"'
        assert page.figcaption.select(".math")
    assert "say(f" in Path("_build/html/_sources/notebooks/demo.ipynb").read_text("utf-8")

    site = contents(Path("_build"))
    book.chapter("1 / 0")
    for _ in range(2):
        assert "demo failed at In [2]. ZeroDivisionError" in book.refusal("build")
    book.chapter("1")
    assert "equation not found" in (failed := build(book)).stderr and failed.returncode == 1
    assert contents(Path("_build")) == site


def test_a_draft_passes_over_missing_chapters(book):
    book.chapter("# %% [markdown]\n# See [the other](other.ipynb).", "print('stored')")
    book.chapter("1 / 0", name="other")
    book.leeway("refresh", "demo")
    done = build(book, "--draft")
    assert done.returncode == 0 and "toctree" not in done.stderr
    assert (
        article("_build/draft/notebooks/demo.html").select_one(".output").text.strip() == "stored"
    )
