import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from leeway.companion.command.cli import main

WRITE = """import os, pathlib
out = pathlib.Path(os.environ["LEEWAY_OUT"])
(out / "results.csv").write_text(f"{count} {data and open(data).read()}")
(out / f"figure{count}.png").write_text("")
print(6 / count)"""
WAIT = """import os, time
with open({!r}, "a") as file:
    print(os.getpid(), file=file)
time.sleep(600)"""


def test_list(book, capsys):
    book.chapter("1", name="zeta")
    book.chapter("1", name="alpha")
    book.leeway("list")
    assert capsys.readouterr().out == "zeta   Demo: a small chapter\nalpha  Demo: a small chapter\n"
    book.leeway("list", "z")
    assert "count: int = 2\n    How many [0, 10]" in capsys.readouterr().out


def test_list_imports_nothing_heavy():
    code = "import sys; from leeway.companion.command.cli import main; main(['list', 'fig3']); "
    code += "assert not {'numpy', 'nbformat', 'IPython'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_mistakes_are_refused_before_a_kernel_starts(book, no_kernel):
    book.chapter("1", name="demo_a")
    book.chapter("1", name="demo_b")
    Path("file").touch()
    assert "demo_a, demo_b" in book.refusal("run", "demo")
    assert "No chapter" in book.refusal("run", "other")
    assert "count, data" in book.refusal("run", "demo_a", "-p", "cont=2")
    assert "[0, 10]" in book.refusal("run", "demo_a", "-p", "count=11")
    assert "absent.yml" in book.refusal("run", "demo_a", "-f", "absent.yml")
    assert "needs a folder" in book.refusal("run", "demo_a", "--out", "file/out")


def test_runs_into_one_folder(book, contents):
    book.chapter("# %% [markdown]\n# $$ a $$ (paper-9)\n#\n# See {eq}`paper-9`.", WRITE)
    sources = contents(book.root)
    out = Path("o{ut}")
    out.mkdir()
    (out / "mine.txt").write_text("mine")
    book.leeway("run", "demo", "-p", "count=3", "-p", f"data={out}/mine.txt", "--out", out)
    assert (out / "results.csv").read_text() == "3 mine"
    page = (out / "demo.html").read_text("utf-8")
    assert "See (9)." in page and "<script src" not in page
    good = contents(out)

    message = book.refusal("run", "demo", "-p", "count=0", "--out", out)
    assert "ZeroDivisionError" in message and len(message.splitlines()) == 2
    assert "ZeroDivisionError" in (out / "demo.failed.ipynb").read_text("utf-8")
    assert all(path.read_bytes() == good[path] for path in good if not path.name.startswith("."))

    book.leeway("run", "demo", "-p", f"data={out}/results.csv", "--out", out)
    assert (out / "results.csv").read_text() == "2 3 mine"
    assert (out / "earlier-1/results.csv").read_text() == "3 mine"
    names = {path.name for path in out.glob("[!.]*")} - {"earlier-1"}
    assert names == {"demo.html", "demo.ipynb", "figure2.png", "mine.txt", "results.csv"}
    assert contents(book.root) == sources


def test_notes_reach_the_page_and_the_terminal(book, capsys):
    book.chapter("from leeway.companion.page import notes\nnotes([])\nnotes(['Left <b> out.'])")
    book.leeway("run", "demo", "--out", "out")
    assert "Note: Left <b> out.\n" in capsys.readouterr().err
    assert "<li>Left &lt;b&gt; out.</li>" in Path("out/demo.html").read_text("utf-8")


def test_warnings_reach_the_terminal_and_no_path_the_page(book, capsys):
    warn = "for _ in 'ab':\n    warnings.warn_explicit('Odd <{}>.', UserWarning, np.__file__, 1)"
    early = f"import warnings\nimport numpy as np\n{warn.format(1)}"
    book.chapter(early, f"import leeway.companion.page\n{warn.format(2)}")
    book.leeway("run", "demo", "--out", "out")
    assert capsys.readouterr().err.endswith("\nWarning: Odd <1>.\nWarning: Odd <2>.\n")
    page = Path("out/demo.html").read_text("utf-8")
    assert '<aside class="warning">Warning: Odd &lt;1&gt;.</aside>' in page
    for text in (page, Path("out/demo.ipynb").read_text("utf-8")):
        assert "__init__.py" not in text and tempfile.gettempdir() not in text


def test_a_refusal_is_one_message_and_leaves_no_notebook(tmp_path):
    with pytest.raises(SystemExit, match="^leeway: [^\\n]*absent.csv[^\\n]*$") as stop:
        main(["run", "your_data", "-p", "data=absent.csv", "--out", str(tmp_path / "out")])
    assert "In [" not in stop.value.code and not (tmp_path / "out").exists()


def test_a_dead_kernel_is_reported(book):
    book.chapter("import os\nos._exit(1)")
    assert "kernel died" in book.refusal("run", "demo")
    assert Path("_build/runs/demo/demo.failed.ipynb").exists()
    assert "kernel died" in book.refusal("refresh")


def test_chapters_of_one_build_share_no_state(book):
    code = "import time, numpy as np\ntime.sleep(1.5)\nprint(hasattr(np, 'left'))\nnp.left = 1"
    sources = [book.chapter(code, name=name) for name in "abc"]
    book.leeway("refresh")
    assert all('"False\\n"' in source.with_suffix(".ipynb").read_text() for source in sources)


def test_refresh_is_repeatable_and_keeps_what_it_cannot_improve(book):
    stored = book.chapter("print(count)").with_suffix(".ipynb")
    book.leeway("refresh")
    first = stored.read_bytes()
    book.leeway("refresh")
    book.chapter("1 / 0")
    assert "ZeroDivisionError" in book.refusal("refresh", "demo")
    assert stored.read_bytes() == first


def test_plain_papermill_takes_the_same_notebook(book):
    warn = "import warnings, leeway.companion.page\nif count > 2:\n    warnings.warn('Odd.')"
    book.chapter("print(count * 7)", warn)
    book.leeway("refresh")
    command = ["papermill", book.root / "notebooks/demo.ipynb", "out.ipynb", "-p", "count", "111"]
    subprocess.run([sys.executable, "-m", *command], check=True)
    written = Path("out.ipynb").read_text("utf-8")
    assert '"777\\n"' in written and '"Warning: Odd.\\n"' in written


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
@pytest.mark.parametrize("words", [["run", "a"], ["build"]])
def test_ctrl_c_leaves_no_kernel(book, tmp_path, words):
    pids = tmp_path / "pids"
    pids.touch()
    for name in "abc":
        book.chapter(WAIT.format(str(pids)), name=name)
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    code += "from leeway.companion.command.cli import main; main()"
    command = [sys.executable, "-c", code, *words, "--book", book.root]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not pids.read_text() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=120)[1]
    assert process.returncode == 130 and "Traceback" not in errors
    for pid in pids.read_text().split():
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)
    assert not Path("_build").exists()
