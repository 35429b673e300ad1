"""Every command that the README, the manual or a chapter prints, run at a small size."""

import re
import shlex
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from leeway.companion.command.chapters import ROOT, chapters, find
from leeway.companion.command.cli import _parser, main

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("book/*.md")), *chapters(ROOT).values()]
#: Parameters that say how much work to do. They take their values in tests/small/.
SIZES = {"repeats", "label_repeats", "trials", "cases", "folds"}
#: The same, unless the command gives them.
GRIDS = {"noise_levels", "label_levels", "budgets"}
#: Commands that set a machine up, or wait for a person. test_install.py installs the package.
NOT_RUN = re.compile(r"(pip|conda|git|cd|py|python3?|source|jupyter) |\.venv")


def printed(page):
    """Yield the lines of a page's shell blocks."""
    text = page.read_text("utf-8")
    if page.suffix == ".py":
        text = re.sub("^# ?", "", text, flags=re.M)
    for block in re.findall(r"```(?:bash|sh|shell|console)\n(.*?)```", text, re.S):
        for line in block.replace("\\\n", " ").splitlines():
            if words := shlex.split(line, comments=True):
                yield shlex.join(words)


COMMANDS = list(dict.fromkeys(line for page in PAGES for line in printed(page)))


def starting(start):
    lines = [line for line in COMMANDS if re.match(start, line)]
    assert lines
    return pytest.mark.parametrize("words", [shlex.split(line) for line in lines], ids=lines)


@pytest.fixture
def readers_files(tmp_path, monkeypatch):
    """Work in a folder with the files that the commands speak of."""
    monkeypatch.chdir(tmp_path)
    draw = np.random.default_rng(0).choice
    weights = ["light", "heavy"]
    columns = {"smokes": ["no", "yes"], "weight": weights, "cheated": ["no", "yes"]}
    columns |= {"age": range(18, 80), "group": ["a", "b", "c"]}
    survey = pd.DataFrame({name: draw(values, 300) for name, values in columns.items()})
    survey.loc[::20, "cheated"] = None
    survey.to_csv("survey.csv", index=False)
    survey.rename(columns={"group": "label"}).to_csv("labelled.csv", index=False)
    survey[["smokes"]].to_csv("answers.csv", index=False)
    survey.rename(columns={"smokes": "exposed", "cheated": "ill"}).to_csv("study.csv", index=False)
    audit = {"observed": weights * 2, "true": np.repeat(weights, 2), "count": [45, 5, 10, 40]}
    pd.DataFrame(audit).to_csv("audit.csv", index=False)


def test_no_command_escapes():
    known = re.compile(r"leeway (run|list|build)\b|(LEEWAY_OUT=\S+ )?papermill |make ")
    assert [line for line in COMMANDS if not (known.match(line) or NOT_RUN.match(line))] == []
    for name, source in chapters(ROOT).items():
        assert any(line.startswith("leeway run") for line in printed(source)), name


def test_no_two_chapters_commands_share_a_folder():
    users = defaultdict(set)
    for line in (line for line in COMMANDS if line.startswith("leeway run")):
        options = _parser().parse_args(shlex.split(line)[1:])
        users[options.out or line].add(find(ROOT, options.chapter).stem)
    assert {out: names for out, names in users.items() if len(names) > 1} == {}


@starting("leeway run")
def test_run(words, readers_files, in_process, capsys):
    options = _parser().parse_args(words[1:])
    name = find(ROOT, options.chapter).stem
    small = yaml.safe_load((ROOT / "tests" / "small" / f"{name}.yml").read_text("utf-8"))
    given = {assignment.partition("=")[0] for assignment in options.parameter}
    smaller = [f"-p{key}={small[key]}" for key in small.keys() & (SIZES | GRIDS - given)]
    main([*words[1:], *smaller])
    written = [Path(line) for line in capsys.readouterr().out.splitlines()]
    assert f"{name}.html" in [file.name for file in written if file.stat().st_size]


@starting("leeway list")
def test_list(words, capsys):
    main(words[1:])
    assert "fig3_uniform_noise" in capsys.readouterr().out


@starting("leeway build")
def test_build(words, book, capsys):
    book.chapter("print(count)")
    book.leeway(*words[1:])
    assert Path(capsys.readouterr().out.splitlines()[-1]).exists()


@starting(r"LEEWAY_OUT=\S+ papermill")
def test_papermill(words, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "notebooks", tmp_path / "notebooks")
    variable, folder = words[0].split("=")
    monkeypatch.setenv(variable, folder)
    monkeypatch.delenv("MPLBACKEND")
    subprocess.run([sys.executable, "-m", *words[1:]], cwd=tmp_path, check=True)
    assert (tmp_path / folder / "results.csv").exists()
    assert "not the book's settings" in (tmp_path / words[3]).read_text("utf-8")


@starting("make ")
@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make(words):
    """CI runs these in full, and this suite is one of them."""
    subprocess.run([*words, "--dry-run"], cwd=ROOT, check=True)
