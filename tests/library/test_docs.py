"""The examples in the README, the manual and the docstrings give what they show."""

import doctest
import inspect
import re
import runpy
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [page for page in sorted(ROOT.glob("book/*.md")) if ">>>" in page.read_text("utf-8")]
SOURCES = [
    path for path in sorted(ROOT.glob("leeway/**/*.py")) if ">>> " in path.read_text("utf-8")
]


def test_the_readme_example(tmp_path, capsys):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    (tmp_path / "example.py").write_text(code)
    runpy.run_path(str(tmp_path / "example.py"))
    assert capsys.readouterr().out == code.rpartition("# ")[2]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_manual_examples(page):
    failed, attempted = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert attempted and not failed


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: str(path.relative_to(ROOT)))
def test_docstring_examples(source):
    name = ".".join(source.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    failed, attempted = doctest.testmod(import_module(name))
    assert attempted and not failed


def listed():
    """Yield the name of each class and function in the API reference."""
    text = (ROOT / "book/api.md").read_text("utf-8")
    yield from re.findall(r"auto(?:class|function|exception):: ([\w.]+)", text)
    for module, members in re.findall(r"automodule:: ([\w.]+)\n +:members:(.*)", text):
        names = members.replace(",", " ").split() or own_functions(import_module(module))
        yield from (f"{module}.{name}" for name in names)


def own_functions(module):
    functions = inspect.getmembers(module, inspect.isfunction)
    return [name for name, f in functions if f.__module__ == module.__name__ and name[0] != "_"]


@pytest.mark.parametrize("name", list(listed()))
def test_the_reference_gives_parameters_and_an_example(name):
    entry = resolve_name(name)
    assert ">>> " in entry.__doc__
    if not issubclass(entry if inspect.isclass(entry) else object, Warning):
        public = [word for word in inspect.signature(entry).parameters if word[0] != "_"]
        described = entry.__doc__.partition(">>> ")[0]
        assert [word for word in public if not re.search(rf"\b{word}\b", described)] == []
