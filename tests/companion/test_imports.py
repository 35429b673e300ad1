"""What the code may import: lower layers, and declared packages by their public names."""

import ast
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement

import leeway
from leeway.companion.command.chapters import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
#: The modules that draw or display, and so need the book extra.
FOR_THE_BOOK = ("leeway.companion", "leeway.checks", "leeway.diagrams", "leeway.plots")
MODELS = {"naive_bayes", "network", "corrected", "consensus"}

WITHOUT_EXTRAS = """
import importlib, sys

class Absent:
    def find_spec(self, name, *_):
        if name in {absent}:
            raise ModuleNotFoundError(name, name=name)

sys.meta_path.insert(0, Absent())
for module in {core}:
    importlib.import_module(module)
from leeway import LeewayClassifier, datasets
import leeway
from leeway.companion.command.cli import main
X, y = datasets.load_nursery()
print(LeewayClassifier().fit(X, y).score(X, y) > 0.9)
main(["build"])
"""


def imports(file):
    """Yield the dotted name of everything that a file imports."""
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = file.relative_to(ROOT).parts[: -node.level] if node.level else ()
            module = ".".join(filter(None, [*package, node.module]))
            yield from (f"{module}.{alias.name}" for alias in node.names)


def modules_of(requirements):
    """Return the top-level modules that requirements provide. Dask's extras are packages too."""
    names = {name for r in map(Requirement, requirements) for name in (r.name, *r.extras)}
    installed = packages_distributions().items()
    found = {
        m for m, owners in installed for o in owners if re.sub("[_.]", "-", o.lower()) in names
    }
    return found | {name.replace("-", joint) for name in names for joint in ("_", "")}


@pytest.mark.parametrize(
    ("folder", "barred"),
    [("leeway", {"test", "bench"}), ("notebooks", {"test", "bench", "dask"}), ("tests", set())],
)
def test_every_import_is_declared_and_public(folder, barred):
    optional = [line for extra in EXTRAS.keys() - barred for line in EXTRAS[extra]]
    declared = modules_of(PROJECT["dependencies"] + optional) | sys.stdlib_module_names
    for file in (ROOT / folder).rglob("*.py"):
        for name in imports(file):
            if (package := name.partition(".")[0]) not in ("leeway", "tests"):
                assert package in declared, f"{file}: declare {package} in pyproject.toml"
                assert not re.search(r"\._[^_]", name), f"{file}: {name} is private"


def test_imports_point_down_the_layers():
    """The layers are listed in pyproject.toml."""
    program = shutil.which("lint-imports", path=sysconfig.get_path("scripts"))
    done = subprocess.run([program, "--no-cache"], cwd=ROOT, capture_output=True)
    assert done.returncode == 0, done.stdout.decode()


def test_no_model_imports_anothers_insides():
    """Of another model, a module may take only what users get from `leeway`."""
    for file in ROOT.glob("leeway/models/**/*.py"):
        home = file.relative_to(ROOT).parts[2].removesuffix(".py")
        for name in imports(file):
            match name.split("."):
                case ["leeway", "models", model, *inside] if model in MODELS - {home}:
                    assert ".".join(inside) in leeway.__all__, f"{file} imports {name}"


def test_the_core_needs_no_extra():
    files = (file.relative_to(ROOT).with_suffix("") for file in ROOT.glob("leeway/**/*.py"))
    modules = (".".join(file.parts).removesuffix(".__init__") for file in files)
    core = [module for module in modules if not module.startswith(FOR_THE_BOOK)]
    absent = modules_of(EXTRAS["book"] + EXTRAS["dask"])
    command = [sys.executable, "-c", WITHOUT_EXTRAS.format(absent=absent, core=core)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout, done.returncode) == ("True\n", 1), done.stderr
    assert 'pip install ".[book]"' in done.stderr and "Traceback" not in done.stderr
