"""Whatever happens to a run or a build, no result and no file of the user's is lost."""

import errno
import json
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from leeway.companion.command import folders
from leeway.companion.command.chapters import CommandError

OUT = Path("out")
FIRST = {"demo.html": "first", "results.csv": "1", "deep/old.png": "old"}
SECOND = {"demo.html": "second", "results.csv": "2", "deep/new.png": "new"}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    monkeypatch.chdir(tmp_path)


def put(files, owner="demo", inputs=()):
    with folders.replacing(OUT, owner, inputs=inputs) as folder:
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)


def read(folder):
    names = set(folders.files_in(folder)) - {folders.LEDGER}
    return {name: (folder / name).read_text() for name in names}


def kept(message):
    return read(Path(re.search(r"kept in (.*)\.$", str(message))[1]))


def test_only_the_owners_files_are_replaced():
    put(FIRST)
    put({"other.html": "other"}, "other")
    (OUT / "mine.txt").write_text("mine")
    put(SECOND)
    assert read(OUT) == SECOND | {"other.html": "other", "mine.txt": "mine"}
    assert not list(Path("temporary").iterdir())


def test_whatever_else_is_in_the_way_moves_aside(capsys):
    put(FIRST)
    put({"results.csv": "other"}, "other")
    (OUT / "deep/old.png").write_text("edited")
    (OUT / "deep/new.png").write_text("mine")
    put(SECOND)
    moved = {"results.csv": "other", "deep/old.png": "edited", "deep/new.png": "mine"}
    moved = {f"earlier-2/{name}": text for name, text in moved.items()}
    assert read(OUT) == SECOND | moved | {"earlier-1/results.csv": "1"}
    assert "now in out/earlier-2" in capsys.readouterr().err


@pytest.mark.parametrize(
    "text", ["out/results.csv", "{a: audited(out/../out/results.csv)}", "link"]
)
def test_an_input_of_the_run_moves_aside(text):
    put(FIRST)
    Path("link").symlink_to(OUT / "results.csv")
    put(SECOND, inputs=[text])
    assert read(OUT) == SECOND | {"earlier-1/results.csv": "1"}


def test_a_link_or_a_folder_in_the_way_is_kept_whole():
    (OUT / "results.csv").mkdir(parents=True)
    (OUT / "results.csv/mine.txt").write_text("mine")
    Path("target").write_text("mine")
    (OUT / "demo.html").symlink_to(Path("target").resolve())
    put(SECOND)
    assert read(OUT / "earlier-1") == {"results.csv/mine.txt": "mine", "demo.html": "mine"}
    assert Path("target").read_text() == "mine"


def test_a_folder_of_the_second_release_is_known(tmp_path):
    """The ledger is as leeway 0.2 wrote it, for two files that each held "1"."""
    hashed = "6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b"
    entry = {"owner": "demo", "sha256": hashed}
    ledger = {"version": 2, "files": {"results.csv": entry, "demo.html": entry, "../far": entry}}
    OUT.mkdir()
    (OUT / folders.LEDGER).write_text(json.dumps(ledger))
    for name, text in {"results.csv": "1", "demo.html": "edited", "../far": "1"}.items():
        (OUT / name).write_text(text)
    put(SECOND)
    assert read(OUT) == SECOND | {"earlier-1/demo.html": "edited"}
    assert Path("far").read_text() == "1"


def test_a_folder_of_the_first_release_keeps_its_edits(book, capsys):
    """The archive holds a run of a chapter `demo` as leeway 0.1 wrote it, with no hashes."""
    shutil.unpack_archive(Path(__file__).with_name("folder_of_0.1.zip"), OUT)
    (OUT / "predictions.csv").write_text("edited")
    before = read(OUT)
    put({"other.html": "other"}, "other")  # the ledger is now version 2, and still lacks the hashes
    book.chapter(
        "from leeway.companion.page import pd, save_results",
        "save_results(pd.DataFrame({'count': [2]}))",
    )
    for _ in range(2):
        book.leeway("run", "demo", "--out", OUT)
    assert (OUT / "results.csv").read_text() == before["results.csv"]
    assert read(OUT / "earlier-1") == before
    names = {path.name for path in OUT.glob("[!.]*")}
    assert names == {"demo.html", "demo.ipynb", "results.csv", "other.html", "earlier-1"}
    assert capsys.readouterr().err.count("are now in out") == 1


@pytest.mark.parametrize("text", ["", "[]", '{"version": 3}', '{"version": 2, "files": {"a": 1}}'])
def test_a_ledger_that_cannot_be_read_is_refused(text):
    put(FIRST)
    (OUT / folders.LEDGER).write_text(text)
    with pytest.raises(CommandError, match="damaged"):
        put(SECOND)
    assert read(OUT) == FIRST


@pytest.mark.parametrize(
    ("home", "function", "call"),
    [(shutil, "copyfile", n) for n in range(3)] + [(Path, "replace", n) for n in range(7)],
)
def test_a_full_disk_at_any_step_leaves_the_earlier_result(
    monkeypatch, contents, home, function, call
):
    put(FIRST)
    before, real, calls = contents(OUT), getattr(home, function), iter(range(100))

    def failing(*arguments, **options):
        if next(calls) == call:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments, **options)

    monkeypatch.setattr(home, function, failing)
    with pytest.raises(CommandError, match="No space left") as refusal:
        put(SECOND)
    assert contents(OUT) == before
    assert kept(refusal.value) == SECOND
    put(SECOND)
    assert read(OUT) == SECOND


def test_files_that_cannot_be_moved_back_are_kept(monkeypatch):
    put(FIRST)
    real, calls = Path.replace, iter(range(100))

    def failing(*arguments, **options):
        if next(calls) >= 2:
            raise OSError(errno.EIO, "Input/output error")
        return real(*arguments, **options)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(CommandError):
        put(SECOND)
    assert set(FIRST.values()) <= set(read(OUT).values())
    with pytest.raises(CommandError, match="take what you need"):
        put(SECOND)
