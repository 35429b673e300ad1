"""`leeway build`: execute the chapters in a copy of the sources, then make the site from it."""

import shutil
import sys
import tempfile
from pathlib import Path

from leeway.companion.command import folders
from leeway.companion.command.chapters import CommandError, chapters
from leeway.companion.command.execute import execute_all


def build(root: Path, out: Path, stored: bool = False, draft: list[Path] | None = None) -> None:
    """Build the site in `out`, which is left as it was if anything fails.

    Parameters
    ----------
    root, out : Path
        The folder that holds _config.yml, and the site's.
    stored : bool
        Use the outputs stored in the notebooks instead of executing them.
    draft : list of Path, optional
        Preview only these chapters. Missing pages and broken links are then no failure.
    """
    sources = list(chapters(root).values()) if draft is None else draft
    with folders.replacing(out, "site") as site, tempfile.TemporaryDirectory() as temporary:
        copy = Path(temporary)
        shutil.copytree(root / "book", copy / "book")
        shutil.copytree(Path(__file__).parents[2], copy / "leeway")  # pages quote the library
        for name in ("_config.yml", "_toc.yml"):
            shutil.copy(root / name, copy)
        if len(sources) < len(chapters(root)):  # a preview should be quick
            (copy / "book/explorer.md").unlink(missing_ok=True)
        _add_notebooks(sources, copy / "notebooks", stored)
        _run_sphinx(copy, site, strict=draft is None)


def _add_notebooks(sources: list[Path], folder: Path, stored: bool) -> None:
    folder.mkdir()
    if stored:
        for notebook in filter(Path.exists, (source.with_suffix(".ipynb") for source in sources)):
            shutil.copy(notebook, folder)
    else:
        execute_all(sources, folder)


def _run_sphinx(copy: Path, site: Path, strict: bool) -> None:
    from jupyter_book.sphinx import build_sphinx

    print("Writing the site", file=sys.stderr)
    expected = [] if strict else ["etoc.ref"]  # pages of _toc.yml that a draft lacks
    failed = build_sphinx(
        copy,
        site,
        noconfig=True,
        path_config=copy / "_config.yml",
        confoverrides={"latex_individualpages": False, "suppress_warnings": expected},
        quiet=True,
        warningiserror=strict,
        keep_going=True,
    )
    if isinstance(failed, KeyboardInterrupt):
        raise failed
    if failed:
        raise CommandError("The site was not built, because of the problems above.")
