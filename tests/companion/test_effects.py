"""Each parameter of each chapter, changed alone, changes a result.

A result is a table, a figure's numbers, a CSV file or what a check compares. Prose is none, since
it may only repeat a value that the computation ignores. For speed the cells run in this process
and draw no pixels. An error in a cell fails the test.
"""

import tempfile
from contextlib import suppress
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest

from leeway import checks, datasets
from leeway.companion import page
from leeway.companion.command.chapters import ROOT, CommandError, chapters
from leeway.companion.command.parameters import declared, gather

pytestmark = pytest.mark.effects
CHAPTERS = chapters(ROOT)
#: Parameters that `second_value` cannot serve: the small values to change first, and the second.
SPECIAL = {
    "class_noise_experiment": {"target": ({"class_order": None}, None)},
    "your_data": {
        "target": ({"predict": None, "test_noise": None, "categorical": []}, "grade"),
        "predict": ({}, "tests/own_data/survey.csv"),
        "test_noise": ({}, 0.0),
        "ignore": ({"predict": None, "test_noise": None}, []),
        "categories": ({}, "{travel: [bike, bus, car, None, train]}"),
        "missing": ({}, ["refused", "2"]),
        "skip_lines": ({}, [2, 3]),
    },
}
SAMPLED = "m,n,p,q\n" + "".join(
    f"m{n // 6},n{n % 10},{'ab'[n % 7 < 3]},{'cd'[n % 11 < 5]}\n" for n in range(60)
)
#: Parameters of your_data that show only in a file that can be read in two ways: its text, and
#: the two values.
OWN_FILE = {
    "header": ("p,q\n" + "a,b\nc,d\n" * 20, True, False),
    "counts": ("m,n,p,q\n" + "1,4,a,b\n3,2,c,d\n2,5,a,d\n" * 20, "m", "n"),
    "weights": ("m,n,p,q\n" + "1,4,a,b\n3,2,c,d\n2,5,a,d\n" * 20, "m", "n"),
    "strata": (SAMPLED, "m", "n"),
    "clusters": (SAMPLED, "m", "n"),
    "groups": (SAMPLED, "m", "n"),
    "sheet": ("p,q\n" + "a,b\nc,d\n" * 20, "all", "half"),
    "separator": ("p,q;r\n" + "a,b;c\nd,e;f\n" * 20, ",", ";"),
    "encoding": ("p,q\n" + "a,é\nc,d\n" * 20, "utf-8", "cp1252"),
    "decimal": (
        "p;q\n" + "".join(f"{n % 30 + 1},125;{'ab'[n % 2]}\n" for n in range(90)),
        "point",
        "comma",
    ),
}


@pytest.fixture
def results(in_process, monkeypatch, tmp_path):
    """Return a function that runs a chapter, and returns its results."""
    compared = []

    def run(source, values):
        out = Path(tempfile.mkdtemp(dir=tmp_path))
        compared.clear()
        cells = in_process(source, values, out).cells
        shown = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
        sums = [data[page.PLOTTED]["sums"] for data in shown if page.PLOTTED in data]
        tables = [data["text/html"] for data in shown if "text/html" in data]
        return sums, tables, [*compared], {f.name: f.read_bytes() for f in out.glob("*.csv")}

    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(plt.Figure, "savefig", lambda *_, **__: None)
    monkeypatch.setattr(checks, "equation", lambda _, how, got, *a, **k: compared.append(repr(got)))
    monkeypatch.setattr(checks, "identity", lambda what, got, *a, **k: compared.append(repr(got)))
    return run


def second_value(parameter, small, folder):
    """Return another value that is allowed, and about as quick to run as the small one."""
    if parameter.name == "data" and small in datasets.NAMES:  # fewer rows, with the same columns
        X, y = datasets.load(small)
        X.join(y).sample(frac=0.8, random_state=0).to_csv(folder / "rows.csv", index=False)
        return str(folder / "rows.csv")
    if parameter.name == "data" and Path(small).is_file():
        (folder / "rows.csv").write_bytes(b"\n".join(Path(small).read_bytes().splitlines()[:-1]))
        return str(folder / "rows.csv")
    if type(small[-1] if isinstance(small, list) else small) in (int, float):
        with suppress(CommandError):  # out of range
            return parameter.read(str(nudged(small)))
    return parameter.default


def nudged(value):
    if isinstance(value, list):
        return [*value[:-1], nudged(value[-1])]
    return value + 1 if isinstance(value, int) else round(0.8 * value, 6)


def idle(source, small, results, folder):
    """Yield the parameters that change no result."""
    first = results(source, small)
    assert results(source, small) == first, "Results differ from run to run, and so prove nothing."
    for name, parameter in declared(source).items():
        if name in OWN_FILE and source.stem == "your_data":
            continue
        assert name in small, f"Give {name} a value in tests/small/{source.stem}.yml."
        special = SPECIAL.get(source.stem, {}).get(name)
        changes, second = special or ({}, second_value(parameter, small[name], folder))
        before = results(source, small | changes) if changes else first
        if results(source, small | changes | {name: second}) == before:
            yield name


@pytest.mark.parametrize("source", CHAPTERS.values(), ids=CHAPTERS)
def test_each_parameter_alone_changes_a_result(source, results, tmp_path):
    small = gather(source, file=ROOT / "tests" / "small" / f"{source.stem}.yml")
    assert list(idle(source, small, results, tmp_path)) == []


@pytest.mark.parametrize("name", sorted(OWN_FILE.keys() & declared(CHAPTERS["your_data"])))
def test_each_way_to_read_a_file_changes_a_result(name, results, tmp_path):
    text, *values = OWN_FILE[name]
    file = tmp_path / "rows.csv"
    file.write_text(text, "utf-8")
    if name == "sheet":
        rows, file = pd.read_csv(file), file.with_suffix(".xlsx")
        with pd.ExcelWriter(file) as workbook:
            rows.to_excel(workbook, sheet_name="all", index=False)
            rows.head(20).to_excel(workbook, sheet_name="half", index=False)
    given = {"data": str(file), "header": True}
    first, second = (results(CHAPTERS["your_data"], given | {name: value}) for value in values)
    assert first != second


def test_neither_an_echo_nor_a_crash_is_an_effect(book, results, tmp_path):
    small = {"count": 3, "data": "a"}
    imports = "import random\nfrom leeway.companion.page import say, table"
    source = book.chapter(imports, "say(f'{data}')", "table([count])")
    assert list(idle(source, small, results, tmp_path)) == ["data"]
    book.chapter(imports, "table([count, len(data)])")
    with pytest.raises(TypeError):
        list(idle(source, small, results, tmp_path))
    book.chapter(imports, "table([random.getrandbits(60)])")
    with pytest.raises(AssertionError, match="from run to run"):
        list(idle(source, small, results, tmp_path))
