"""The block with which each applied chapter opens, pasted beside a file as people save them."""

import re

import numpy as np
import pandas as pd
import pytest

from leeway.companion.command.chapters import ROOT, find

spellings = pytest.mark.parametrize("no_yes", [["No", "Yes"], ["0", "1"]], ids="/".join)


@pytest.fixture
def paste(tmp_path, monkeypatch):
    def run(chapter, file, columns):
        pd.DataFrame(columns).to_csv(file, index=False)
        text = re.sub("^# ?", "", find(ROOT, chapter).read_text("utf-8"), flags=re.M)
        block = re.search(r"## On your own file.*?```python\n(.*?)```", text, re.S)[1]
        printed = []
        exec(block, {"print": printed.append})
        return printed

    monkeypatch.chdir(tmp_path)
    return run


def saved(yes, no_yes, blank):
    """Write booleans in a file's spelling, and leave the last few of them blank."""
    return [*np.take(no_yes, np.asarray(yes, int))[:-blank], *[""] * blank]


@spellings
def test_survey(paste, no_yes):
    yes, rng = np.arange(1200) % 3 == 0, np.random.default_rng(0)
    others = {"group": rng.choice(["a", "b"], 1200), "age": rng.integers(-9, 10, 1200)}
    shares, terms = paste("survey", "survey.csv", {"cheated": saved(yes, no_yes, 300), **others})
    assert shares["estimate"].iloc[-1] == pytest.approx((1 / 3 - 1 / 6) / (2 / 3))
    assert terms["estimate"].iloc[0] == pytest.approx(
        np.log(1 / 3), abs=0.25
    )  # -1.95 if blank is no


@spellings
def test_diagnostic_study(paste, no_yes):
    # True shares of 0.5 and 0.2, seen with sensitivity 0.8 and specificity 0.9: an odds ratio of 4.
    seen = np.repeat([1, 0, 1, 0, 1], [450, 550, 240, 760, 300])
    ill, age = np.repeat([1, 0, 0], [1000, 1000, 300]), np.arange(2300) % 10
    columns = {"exposed": saved(seen, no_yes, 300), "ill": np.take(no_yes, ill), "age": age}
    measures, terms = paste("diagnostic", "study.csv", columns)
    assert measures["estimate"]["odds_ratio"] == pytest.approx(4)
    assert np.exp(terms["estimate"].filter(like="exposed").item()) == pytest.approx(4, rel=0.001)


@spellings
def test_unknown_noise(paste, no_yes):
    truth, rng = np.arange(400) % 2, np.random.default_rng(0)
    wrong = rng.random(400) < 0.15
    columns = {
        "size": np.where(rng.random(400) < 0.05, np.nan, rng.normal(6 * truth)),
        "tested": saved(truth, no_yes, 60),
        "label": saved(truth ^ wrong, no_yes, 20),
    }
    columns = {name: np.roll(cells, 20) for name, cells in columns.items()}  # blanks come first
    _, suspects = paste("unknown_noise", "labelled.csv", columns)
    assert np.roll(wrong, 20)[suspects.index].all()


@spellings
def test_raters(paste, no_yes):
    truth, rng = np.arange(200) % 4 == 0, np.random.default_rng(0)
    raters = {f"r{k}": saved(truth ^ (rng.random(200) < 0.1), no_yes, 1 + 9 * k) for k in range(5)}
    labels, _ = paste("raters", "ratings.csv", {"item": range(200), **raters})
    assert np.mean(labels.isin(["Yes", 1]) == truth[labels.index]) > 0.95
