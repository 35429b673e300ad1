import json
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import sympy

from leeway import checks
from leeway.companion.command.chapters import ROOT, chapters
from leeway.companion.site import generated

x = sympy.Symbol("x")
ROW = np.array([0.2, 0.8])
NOTEBOOKS = chapters(ROOT, ".ipynb")


@pytest.fixture
def shown(monkeypatch):
    seen = []

    def display(data, metadata, raw):
        place = {"link": "here", "anchor": f"check-{len(seen)}"}
        seen.append(metadata["leeway"] | {"shown": data["text/markdown"]} | place)

    monkeypatch.setattr(checks, "display", display)
    return seen


@pytest.mark.parametrize(
    ("got", "expected"),
    [(0.1 + 0.2, 0.3), ([0, 1e-12], 0), ((x + 1) ** 2, x**2 + 2 * x + 1), (True, True)],
)
def test_agreement_is_recorded(shown, got, expected):
    checks.equation((9, "opt-3.1"), "by hand", got, expected)
    assert set(checks.EQUATIONS) - set(generated.unchecked(shown)) == {9, "opt-3.1"}


@pytest.mark.parametrize(
    ("got", "expected"),
    [
        (0.3, 0.300001),
        (1e6, 1e6 + 0.01),
        (np.nan, np.nan),
        (np.inf, np.inf),
        ([1j], [0]),
        (ROW, ROW),
        (ROW, ROW[:]),
        (pd.Series([0.2, 0.8], ["no", "yes"]), pd.Series([0.2, 0.8], ["yes", "no"])),
        ([], []),
        ([[1], [1]], [1, 1]),
        (x + 1, x - 1),
        (sympy.Matrix([x, x**2]), sympy.Matrix([x, x])),
    ],
)
def test_disagreement_fails(shown, got, expected):
    with pytest.raises(checks.CheckError, match="Eq. 9"):
        checks.equation(9, "by hand", got, expected)
    assert not shown


def test_the_paper_has_38_equations_and_two_problems():
    assert set(checks.EQUATIONS) == {*range(1, 39), "opt-3.1", "opt-3.2"}
    with pytest.raises(ValueError, match="39"):
        checks.equation(39, "by hand", 1, 1)


def test_a_tolerance_that_allows_anything_is_refused():
    with pytest.raises(ValueError, match="atol"):
        checks.identity("anything goes", 0, 1, atol=np.inf)


def rises(holds, *args, **options):
    checks.claim("Section 4", "It rises.", "It rose.", holds, *args, **options)


@pytest.mark.parametrize(
    ("holds", "verdict", "fails"),
    [
        ([True, np.True_], "reproduced", []),
        ({"soon": [True, True], "far": [True, False]}, "partly", ["far"]),
        (pd.Series([True, False, True], ["soon", "far", "far"]), "partly", ["far"]),
        (False, "not reproduced", []),
    ],
)
def test_verdicts_are_computed(shown, holds, verdict, fails):
    for expect in set(generated.VERDICTS) - {verdict}:
        with pytest.raises(checks.CheckError, match=f"found '{verdict}'"):
            rises(holds, expect, fails=fails)
    rises(holds, verdict, fails=fails)
    assert [record["verdict"] for record in shown] == [verdict]
    assert f"1 {verdict}" in generated.verdicts(shown)


def test_booleans_that_can_be_read_only_once(shown):
    rises(level < 1 for level in (0, 0.5))
    assert shown[0]["verdict"] == "reproduced"


def test_a_part_must_hold_at_every_level(shown):
    rises({"everywhere": [True, True, False]}, "not reproduced")
    assert shown[0]["verdict"] == "not reproduced"


@pytest.mark.parametrize(
    "pattern", [(True, False, True), (False, True, False), (True, False, False)]
)
def test_any_other_pattern_of_parts_fails(shown, pattern):
    rises({"soon": True, "far": True, "fast": False}, "partly", fails=["fast"])
    assert "✓ soon; ✓ far; ✗ fast." in generated.claims(shown).replace("\N{NBSP}", " ")
    with pytest.raises(checks.CheckError, match="to fail"):
        rises(dict(zip(["soon", "far", "fast"], pattern)), "partly", fails=["fast"])


def test_partly_must_name_the_parts_that_fail(shown):
    with pytest.raises(checks.CheckError, match="to fail"):
        rises([True, False], "partly")
    assert generated.claims(shown) == ""


@pytest.mark.parametrize(
    "holds",
    [[], [0.5], "yes", {"a": True, "b": []}, {"a": np.nan}, pd.DataFrame({True: [False]})],
)
def test_a_verdict_needs_booleans(holds):
    with pytest.raises(TypeError):
        rises(holds)


def test_a_number_that_could_not_be_computed_confirms_nothing():
    words, holds = f"It scores {np.nan:.1%}.", np.nan > 0.5
    with pytest.raises(checks.CheckError, match="not judged.*could not be computed"):
        checks.claim("Section 4", "It rises.", words, holds, "not reproduced")
    with pytest.raises(checks.CheckError, match="could not be computed"):
        checks.finding(words, not holds)
    with pytest.raises(checks.CheckError, match="could not be computed"):
        checks.erratum("Eq. 9", words, not holds)


def test_equations_with_errata_are_marked_and_linked(shown):
    checks.erratum("Eq. 16", "A slip.", True, misprint=True)
    checks.erratum("Section 3, Eqs. 28 and 29", "A gap.", True)
    checks.equation((1, 3, 16, 28, 29), "by hand", 1, 1)
    results = dict(re.findall(r"paper-(\d+)` \|.*\| (.*) \|", generated.equations(shown)))
    assert results["1"] == results["3"] == "✓ holds"
    assert re.fullmatch(r"✗ as printed.*\(#check-0\)", results["16"])
    assert re.fullmatch(r"✓ with care.*\(#check-1\)", results["28"])
    assert results["29"] == results["28"]


@pytest.mark.parametrize("path", NOTEBOOKS.values(), ids=NOTEBOOKS)
def test_every_check_in_a_chapter_is_made_at_the_books_settings(path):
    cells = json.loads(path.read_text("utf-8"))["cells"]
    for cell in (cell for cell in cells if cell["cell_type"] == "code"):
        source = "".join(cell["source"])
        written = Counter(
            re.findall(r"checks\.(claim|equation|erratum|finding|identity)\b", source)
        )
        records = [output.get("metadata", {}).get("leeway", {}) for output in cell["outputs"]]
        made = Counter(record.get("kind") for record in records)
        assert written <= made, source


def test_only_the_books_settings_assert_a_verdict(shown, monkeypatch):
    with pytest.raises(checks.CheckError, match="found 'not judged'"):
        rises({})
    monkeypatch.setattr(checks, "rerun", True)
    rises([False])
    rises({"soon": True, "far": False})
    rises({}, "partly")
    checks.claim("Section 4", "It rises.", "To nan.", True)
    checks.finding("Ours wins.", False)
    assert [(record["verdict"], record["book"]) for record in shown] == [
        ("not reproduced", "reproduced"),
        ("partly", "reproduced"),
        ("not judged", "partly"),
        ("not judged", "reproduced"),
    ]


def test_unconfirmed_statements_fail():
    with pytest.raises(checks.CheckError):
        checks.erratum("Eq. 34", "A slip.", False)
    with pytest.raises(checks.CheckError):
        checks.finding("Ours wins.", False)
