import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from nbformat import v4

from leeway.companion import page
from leeway.companion.site import listing, standalone

TEXTS = ["<script>x</script>", "*a* _b_ `c`", "$x$ \\(y\\)", "[a](b) {eq}`c` | &amp;", "# 1. é"]


@pytest.fixture
def shown(monkeypatch):
    seen = []
    monkeypatch.setattr(page, "display", lambda data, **_: seen.append(data))
    return seen


@pytest.mark.parametrize("words", TEXTS)
def test_users_text_stays_text(shown, words, tmp_path):
    page.say(page.text(words))
    page.table(pd.DataFrame({words: [words]}))
    cell = v4.new_code_cell(outputs=[v4.new_output("display_data", data) for data in shown])
    standalone.write(v4.new_notebook(cells=[cell]), tmp_path / "page.html", tmp_path)
    html = BeautifulSoup((tmp_path / "page.html").read_text("utf-8"), "html.parser")
    assert [html.p.text, html.th.text, html.td.text] == [words] * 3
    assert not html.select("script, em, code, a, h1, .math")


def test_csv_cells_never_become_formulas(tmp_path):
    words = ["=1+1", " @x", "\tx", "＝A1", "-3", "+1.5e3", "a,b", None]
    numbers = [-1 / 3, *range(6), np.nan]
    frame = pd.DataFrame({"a": words, "b": pd.Categorical(words), "c": numbers})
    page.write_csv(frame.set_axis(["=a", "b", "b"], axis=1), tmp_path / "a.csv", digits=3)
    safe = ["'=1+1", "' @x", "'\tx", "'＝A1", "-3", "+1.5e3", '"a,b"', ""]
    rows = [f"{word},{word},{n}" for word, n in zip(safe, ["-0.333", *range(6), ""])]
    assert (tmp_path / "a.csv").read_text("utf-8").splitlines() == ["'=a,b,b", *rows]


def test_tables_are_whole_and_rounded(shown):
    page.table(pd.DataFrame({"a": np.arange(500) / 3, "b": "w" * 200}), digits=2)
    page.table(pd.Series([-1e-17, 0.0625 + 1e-16, 0.0625 - 1e-16, np.nan], name="a"))
    assert "83.33" in shown[0]["text/html"]
    assert "..." not in shown[0]["text/html"] + shown[0]["text/plain"]
    assert shown[1]["text/plain"].split() == ["a", "0.000", "0.062", "0.062", "–"]


@pytest.mark.parametrize(
    "draw",
    [
        lambda ax, y: ax.plot([1e6, 2e6, 3e6], y),
        lambda ax, y: ax.bar(["a", "b", "c"], y),
        lambda ax, y: ax.scatter(range(3), y),
        lambda ax, y: ax.fill_between(range(3), 0, y),
        lambda ax, y: ax.imshow([y]),
        lambda ax, y: ax.pcolormesh([y]),
        lambda ax, y: ax.annotate("", y[:2], (0, 0), arrowprops={}),
    ],
)
def test_the_fingerprint_follows_the_plotted_numbers(draw):
    def sums(y):
        ax = plt.Figure().subplots()
        draw(ax, y)
        return page._fingerprint(ax.figure)["sums"]

    stored = pytest.approx(sums([0.1, 0.3, 0.9]), abs=1e-4)
    assert sums([0.1, 0.1 + 0.2, 0.9]) == stored
    assert sums([0.1, 0.301, 0.9]) != stored
    assert sums([0.3, 0.1, 0.9]) != stored


def test_files_are_written_only_when_asked_for(shown, tmp_path, monkeypatch):
    def chapter():
        page.show(plt.subplots(figsize=(1, 1))[1], "empty", caption="Nothing.", alt="Axes")
        page.save_results(pd.DataFrame({"method": ["=1+1"], "gain": [-0.5]}))

    monkeypatch.chdir(tmp_path)
    chapter()
    assert not list(tmp_path.iterdir())
    monkeypatch.setenv("LEEWAY_OUT", "out")
    chapter()
    assert (tmp_path / "out/empty.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "out/results.csv").read_text() == "method,gain\n'=1+1,-0.5\n"


def test_without_the_command_no_result_is_lost_either(shown, tmp_path, monkeypatch):
    def chapter(n):
        page.show(plt.subplots(figsize=(n, 1))[1], "empty", caption="Nothing.", alt="Axes")
        page.save_results(pd.DataFrame({"n": [n]}))

    def files():
        return {path.parent.name: path.read_text() for path in tmp_path.rglob("*results.csv*")}

    monkeypatch.setenv("LEEWAY_OUT", str(tmp_path / "out"))
    chapter(1)
    chapter(2)  # as when cells are run again in JupyterLab
    assert files() == {"out": "n\n2\n"}
    monkeypatch.setattr(page, "_saved", {})  # as in a new kernel
    chapter(3)
    assert (tmp_path / "out/earlier-1/empty.png").exists() and "is now in" in str(shown[-1])
    (tmp_path / "out/results.csv").write_text("edited")
    chapter(4)
    with pytest.raises(UnicodeError):  # a write that stops half way
        page.write_csv(pd.DataFrame({"n": ["é"]}), tmp_path / "out/results.csv", encoding="ascii")
    assert files() == {"out": "n\n4\n", "earlier-1": "n\n2\n", "earlier-2": "edited"}


@pytest.mark.parametrize(
    ("code", "left"),
    [
        ('say(f"""a\n{b}""")', ""),
        ("if a:\n    say('b')\nelse:\n    say('c')", ""),
        ("x = 1  # why\nsay(x)\ntable(x)", "x = 1  # why\ntable(x)"),
        ("show(plot(x), 'n', caption='c', alt='a')", "plot(x)"),
        ("ax = plot(x)\nshow(ax, 'n', caption='c', alt='a')", "ax = plot(x)"),
        ("%time f()", "%time f()"),
    ],
)
def test_prose_is_not_listed_twice(code, left):
    assert listing.without_prose(code) == left


def test_columns_of_words_are_marked(shown):
    page.table(pd.DataFrame({"status": ["exact"], "signal": [0.5]}, pd.Index(["a"], name="column")))
    html = BeautifulSoup(listing.aligned(shown[0]["text/html"]), "html.parser")
    assert [cell.text for cell in html.select(".words")] == ["column", "status", "a", "exact"]
