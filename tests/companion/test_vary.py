"""One command for a sweep of parameters."""

from pathlib import Path

import pandas as pd
import pytest

from leeway.companion.command.parameters import vary

CELL = """import os
from leeway import checks
rows = f"count,share\\nNA,{6 / count}\\n007,-1\\n"
open(os.environ["LEEWAY_OUT"] + "/results.csv", "w").write(rows)
checks.claim("Here", "It is even.", "It was.", count % 2 == 0)"""


def test_a_grid_gathers_its_runs(book):
    book.chapter(CELL)
    book.leeway("run", "demo", "--vary", "count=2,3", "--vary", "data=../a,=b", "--out", "out")
    lines = Path("out/results.csv").read_text().splitlines()
    assert lines[:3] == ["count,data,count_2,share", "2,../a,NA,3.0", "2,../a,007,-1"]
    assert lines[-1] == "3,'=b,007,-1" and len(lines) == 9
    verdicts = pd.read_csv("out/verdicts.csv")
    assert list(verdicts) == ["count", "data", "where", "statement", "verdict", "measured"]
    assert list(verdicts["verdict"]) == ["reproduced"] * 2 + ["not reproduced"] * 2
    assert len(list(Path("out").glob("*/demo.html"))) == 4


def test_a_failed_run_is_named_and_the_others_are_kept(book):
    book.chapter(CELL)
    message = book.refusal("run", "demo", "--vary", "count=0,1", "--out", "out")
    assert "With count=0" in message and "ZeroDivisionError" in message
    assert Path("out/count=1/results.csv").exists() and not Path("out/results.csv").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [("count=1,11", "[0, 10]"), ("cont=1,2", "count, data"), ("count", "name=a,b,c")],
)
def test_mistakes_are_refused_before_any_run(book, no_kernel, words, cause):
    book.chapter("1")
    assert cause in book.refusal("run", "demo", "--vary", words)


def test_commas_inside_brackets_belong_to_one_value(book):
    texts = ["f(a=1, b=2)", "[0, 0.5]", "{a: g(1, 2), b: h(3), c: 1}", "plain"]
    assert list(vary(book.chapter("1"), [f"data={','.join(texts)}"])["data"].values()) == texts
