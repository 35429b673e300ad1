"""Label noise that is estimated from a file, and the lines to check."""

import re

import numpy as np
import pandas as pd
import pytest

from leeway import noise
from leeway.companion.own_data import labels, views

FLIPS = noise.Matrix(pd.DataFrame([[0.9, 0.3], [0.1, 0.7]], ["a", "b"], ["a", "b"]))


def study(rows, flips):
    """A file whose columns decide the true class, 70% a, and the lines with a wrong label."""
    rng = np.random.default_rng(0)
    true = np.where(np.arange(rows) % 10 < 7, "a", "b")
    recorded = noise.corrupt(true, flips, rng)
    frame = pd.DataFrame({"name": [f"person {k}" for k in range(rows)]})
    for name in "xz":
        frame[name] = rng.normal(8 * (true == "a")).round(2)
    frame["y"] = recorded
    return "A title\n" + frame.to_csv(index=False), set(np.flatnonzero(recorded != true) + 3)


@pytest.mark.parametrize("most_rows", [10_000, 900])
@pytest.mark.parametrize("label_noise", ["estimate", 0.16])
def test_the_suspects_are_the_wrong_lines(fit, monkeypatch, label_noise, most_rows):
    monkeypatch.setattr(labels, "MOST_ROWS", most_rows)
    content, wrong = study(1200, FLIPS if label_noise == "estimate" else 0.16)
    report = fit(content, label_noise=label_noise)
    suspects = report.review.table()
    assert set(suspects.index[: len(wrong)]) == wrong
    assert list(suspects) == ["recorded", "likely", "probability_wrong", "name", "x", "z", "y"]
    assert suspects["name"].tolist() == [f"person {line - 3}" for line in suspects.index]
    assert (suspects["probability_wrong"] > 0.5).sum() == pytest.approx(len(wrong), abs=6)
    share = report.overall.loc["y", "a"]
    assert share["lower"] < 0.7 < share["upper"] and not report.contradicted
    assert re.search("About 1[4-8]% of the labels", views.wrong_labels(report))


def test_clean_labels_are_left_as_they_are(fit):
    report = fit(study(600, 0)[0], label_noise="estimate")
    assert report.declared.labels is None
    assert report.overall.loc[("y", "a"), "estimate"] == pytest.approx(0.7)
    assert "takes the labels as recorded" in views.wrong_labels(report)


def test_singular_noise_points_at_no_line(fit):
    assert fit(study(100, 0.5)[0], label_noise=0.5).review is None
