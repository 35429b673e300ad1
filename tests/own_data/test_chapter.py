import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from bs4 import BeautifulSoup

from leeway import datasets, noise
from leeway.companion.command.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, in_process):
    monkeypatch.chdir(tmp_path)
    return lambda **options: main(words_for(**options))


def words_for(**options):
    return ["run", "your_data", "--out", "report", *(f"-p{k}={v}" for k, v in options.items())]


def prose(folder):
    page = BeautifulSoup((folder / "your_data.html").read_text("utf-8"), "html.parser")
    return " ".join(" ".join(part.get_text() for part in page.select(".prose")).split())


def test_the_command_recovers_a_published_survey_and_shows_no_name(save, tmp_path):
    """R's RRTCS vignette: 328 yes of 710, by the unrelated-question design, means 0.8406."""
    label = "<img src=x>"
    rows = [f"Yes;{label}"] * 328 + [f"No;{label}"] * 382 + ["Yes;b", "No;b", "No;b"] * 100
    lines = ["id;who;copied;group", *(f"{i};secret{i % 3};{row}" for i, row in enumerate(rows))]
    save("\n".join([*lines, "Compiled by secret"]), "survey.csv")
    save("who,Copied,id,extra\nsecret,no,007,secret\nsecret,YES,008,secret\n", "new.csv")
    noise = "{copied: unrelated_question(p=0.5, rate=1/12, positive=yes)}"
    words = words_for(
        data="survey.csv", feature_noise=noise, predict="new.csv", test_noise=0, ignore="who"
    )
    command = [Path(sys.executable).with_name("leeway"), *words]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    report = tmp_path / "report"
    shares = pd.read_csv(report / "by_class.csv", index_col=["column", "class", "value"])
    assert shares.loc[("copied", label, "Yes"), "estimate"] == pytest.approx(0.8406103, abs=1e-6)
    predictions = pd.read_csv(report / "predictions.csv", dtype=str)
    assert predictions[["id", "prediction"]].to_numpy().tolist() == [["007", "b"], ["008", label]]
    assert {file.name for file in report.iterdir() if b"secret" in file.read_bytes()} == {
        "predictions.csv"
    }
    assert "totals or a footer" in done.stderr and "secret" not in done.stderr
    assert label not in (report / "your_data.html").read_text("utf-8")
    words = prose(report)
    assert re.match("survey.csv holds 1,010 cases.*taken by default.*free of noise", words)
    assert f"-p 'feature_noise={noise}'" in words and "Try it" not in words


def test_one_question_is_a_study(run, save, tmp_path):
    save("cheated\n" + "yes\n" * 160 + "no\n" * 340, "one.csv")
    run(data="one.csv", feature_noise="warner(0.7)")
    shares = pd.read_csv(tmp_path / "report" / "prevalence.csv")
    assert list(shares) == ["column", "value", "estimate", "lower", "upper"]
    assert shares["estimate"].tolist() == pytest.approx([0.95, 0.05])
    assert "cheated is yes in 5.0%" in prose(tmp_path / "report")


def test_contradicted_labels_give_a_note_and_no_accuracy(run, save, tmp_path, capsys):
    save("x,y\n" + "u,yes\nv,yes\n" * 25 + "u,no\nv,no\n" * 225, "rows.csv")
    run(data="rows.csv", label_noise="warner(0.7)")
    assert "could not have come from" in capsys.readouterr().err
    assert "no accuracy is claimed" in prose(tmp_path / "report")
    assert pd.read_csv(tmp_path / "report" / "results.csv")["accuracy"].isna().all()
    cells = json.loads((tmp_path / "report" / "your_data.ipynb").read_text("utf-8"))["cells"]
    assert "stream" not in {out["output_type"] for cell in cells for out in cell.get("outputs", [])}


def test_estimated_label_noise_opens_the_page_and_can_be_declared_again(run, save, tmp_path):
    X, y = datasets.load_car()
    recorded = noise.corrupt(y, 0.2, random_state=0)
    save(X.assign(y=recorded).to_csv(index=False), "cars.csv")
    run(data="cars.csv", label_noise="estimate")
    folder = tmp_path / "report"
    worst = pd.read_csv(folder / "suspects.csv").head(200)
    assert (worst["likely"].to_numpy() == y[worst["line"] - 2].to_numpy(str)).mean() > 0.9
    page = BeautifulSoup((folder / "your_data.html").read_text("utf-8"), "html.parser")
    assert page.body.get_text(" ").split()[:4] == ["Your", "data", "cars.csv", "holds"]
    assert "of the labels are wrong" in prose(folder)
    [link] = page.select("a[href]")
    assert "<h1>When nobody knows the noise" in (folder / link["href"]).read_text("utf-8")
    (folder / "label_noise.csv").rename(tmp_path / "matrix.csv")
    run(data="cars.csv", label_noise="matrix.csv")
    shares = pd.read_csv(folder / "classes.csv", index_col="class")["recovered"]
    assert shares["unacc"] == pytest.approx(0.7, abs=0.02)
