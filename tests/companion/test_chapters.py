"""The real chapters: their conventions, and a run of each with small parameters."""

import re

import nbformat
import pandas as pd
import pytest
import yaml

from leeway.companion.command.chapters import ROOT, chapters
from leeway.companion.command.parameters import declared, gather
from leeway.companion.command.run import run
from leeway.companion.site import generated
from tests.guards import faults

CHAPTERS = chapters(ROOT)
PAGES = [*CHAPTERS.values(), *sorted(ROOT.glob("book/*.md")), *ROOT.glob("README.md")]
each_chapter = pytest.mark.parametrize("source", CHAPTERS.values(), ids=CHAPTERS)


def small(source):
    return gather(source, file=ROOT / "tests" / "small" / f"{source.stem}.yml")


def outputs(path):
    cells = nbformat.read(path, 4).cells
    found = [output for cell in cells for output in cell.get("outputs", [])]
    assert not [output.text for output in found if output.get("name") == "stderr"]
    return [output.get("data") or output.text for output in found]


def test_the_contents_list_every_page():
    toc = yaml.safe_load((ROOT / "_toc.yml").read_text("utf-8"))
    listed = [toc["root"], *(page["file"] for part in toc["parts"] for page in part["chapters"])]
    files = [*ROOT.glob("book/[!_]*.md"), *ROOT.glob("notebooks/*.ipynb")]
    assert sorted(listed) == sorted(f"{path.parent.name}/{path.stem}" for path in files)


def test_every_equation_is_checked():
    assert generated.unchecked(generated.records(ROOT)) == []


def test_every_equation_is_written_once():
    text = "".join(path.read_text("utf-8") for path in PAGES if path.name != "contributing.md")
    assert sorted(map(int, re.findall(r"\$\$ \(paper-(\d+)\)", text))) == list(range(1, 39))


@each_chapter
def test_the_stored_notebook_is_current_and_guarded(source):
    assert list(faults(source.with_suffix(".ipynb"))) == []


@each_chapter
def test_every_parameter_is_described_and_varied(source):
    values = small(source)
    assert values
    for name, parameter in declared(source).items():
        assert parameter.meaning
        assert name not in values or values[name] != parameter.default, name


@pytest.mark.effects
@each_chapter
def test_a_small_run(source, in_process, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    values = small(source)
    files = run(source, values, tmp_path)
    shown = outputs(tmp_path / f"{source.stem}.ipynb")
    assert shown != outputs(source.with_suffix(".ipynb"))
    pictures = [data for data in shown if "image/png" in data]
    assert len([name for name in files if name.endswith(".png")]) == len(pictures)
    assert ("verdicts.csv" in files) == ("checks.claim" in source.read_text("utf-8"))
    assert ("results.csv" in files) == ("save_results(" in source.read_text("utf-8"))
    results = pd.read_csv(tmp_path / "results.csv") if "results.csv" in files else pd.DataFrame()
    if "repeats" in values and "repeat" in results:
        assert results["repeat"].nunique() == values["repeats"]
    if "noise_levels" in values and "noise_level" in results:
        assert set(results["noise_level"]) == set(values["noise_levels"])
    if re.match("fig[3-7]", source.stem):
        assert {"noise_levels", "repeats", "seed"} <= values.keys()
        assert {"noise_level", "method", "repeat", "accuracy"} <= set(results)
