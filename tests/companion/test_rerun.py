"""Away from the book's settings, a run gives its own verdicts and no stale conclusion."""

from pathlib import Path

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from leeway import checks
from leeway.companion import rerun
from leeway.companion.command.chapters import REPORT, ROOT, chapters, parameter_tags
from leeway.companion.command.cli import main
from leeway.companion.command.parameters import declared

CELLS = [
    "# %% [markdown]\n# Stale text.\n#\n# ## A heading\n#\n# ```\n# # Stale comment\n# ```",
    """import matplotlib.pyplot as plt
from leeway import checks
from leeway.companion.page import say, show
from leeway.companion.rerun import at_book_settings
if at_book_settings("demo", globals()):
    say("Stale prose.")
say("Lasting prose.")
checks.finding("Stale finding.", True)
show(plt.subplots()[1], "b", caption="Lasting caption.", alt="Axes", finding="Stale figure.")
checks.claim("Figure 9", "It is even.", f"=It is {count}.", count % 2 == 0)
checks.claim("Figure 9", "It is known.", "Too few.", {} if count == 3 else True)""",
]


def in_view(file):
    """Return a page without what is folded."""
    page = BeautifulSoup(Path(file).read_text("utf-8"), "html.parser").body
    for folded in page.select("details, script"):
        folded.extract()
    return page


def test_a_rerun_opens_with_its_changes_and_verdicts(book):
    book.chapter(*CELLS)
    book.leeway("run", "demo", "-p", "count=3", "-p", "data=<b>|$x$", "--out", "out")
    page = in_view("out/demo.html")
    title, changes, verdicts, notice, *_ = page.find_all(recursive=False)
    assert title.text == "Demo: a small chapter"
    assert [td.text for td in changes.select("td")] == [
        "count",
        "3",
        "2",
        "data",
        "<b>|$x$",
        "None",
    ]
    assert [[td.text for td in row.select("td")] for row in verdicts.select("tbody tr")] == [
        ["It is even.", "not reproduced", "reproduced"],
        ["It is known.", "not judged", "reproduced"],
    ]
    assert "book's own run" in notice.text and page.text.count("book's own run") == 1
    assert "Stale" not in page.text and page.text.count("Lasting") == 2
    assert page.h2.text == "A heading"
    assert Path("out/verdicts.csv").read_text().splitlines() == [
        "where,statement,verdict,measured",
        "Figure 9,It is even.,not reproduced,'=It is 3.",
        "Figure 9,It is known.,not judged,Too few.",
    ]
    cells = nbformat.read("out/demo.ipynb", 4).cells
    assert "not reproduced" in cells[0].source
    assert "Stale" not in str([cell.get("outputs") for cell in cells])


@pytest.mark.parametrize("count, tag", [(2, "slow"), (4, REPORT)])
def test_the_books_settings_and_a_report_keep_their_text(book, count, tag):
    source = book.chapter(*CELLS)
    source.write_text(source.read_text().replace('"parameters"', f'"parameters", "{tag}"'))
    book.leeway("run", "demo", "-p", f"count={count}", "--out", "out")
    text = in_view("out/demo.html").text
    assert text.count("Stale") == 5 and "book's own run" not in text
    assert list(pd.read_csv("out/verdicts.csv")["verdict"]) == ["reproduced"] * 2


def test_figure_3_is_judged_on_other_data(tmp_path):
    words = ["run", "fig3", "-p", "data=car", "-p", "repeats=1", "-p", "with_default=true", "--out"]
    main([*words, str(tmp_path)])
    verdicts = pd.read_csv(tmp_path / "verdicts.csv")
    [dip] = verdicts.query("verdict == 'not judged'")["measured"]
    assert "repeats" in dip and "level" not in dip
    found = verdicts.set_index("statement")["verdict"]
    assert list(found.filter(regex="to zero|reconstructs")) == ["not reproduced", "reproduced"]
    assert pd.read_csv(tmp_path / "results.csv")["method"].nunique() == 3
    text = in_view(tmp_path / "fig3_uniform_noise.html").text
    assert not [words for words in ("much better", "collapses", "three stages") if words in text]


def test_a_kernel_of_the_readers_own_notices_each_change(monkeypatch):
    notices = []
    monkeypatch.setattr(rerun, "display", lambda data, raw: notices.append(data))
    values = {p.name: p.default for p in declared(chapters(ROOT)["wrong_noise"]).values()}
    for changes, same in [({"seed": 1}, False), ({}, True), ({"noise_levels": [0.1]}, False)]:
        assert rerun.at_book_settings("wrong_noise", values | changes) is same
        assert checks.rerun is not same
    assert not rerun.at_book_settings("renamed", values)
    assert len(notices) == 3


def test_every_chapter_asks_for_its_own_settings():
    """Or plain papermill and JupyterLab would assert the book's verdicts at any settings."""
    for name, source in chapters(ROOT).items():
        asks = f'at_book_settings("{name}", globals())' in source.read_text("utf-8")
        assert asks != (REPORT in parameter_tags(source)), name
