"""Whether a chapter is being run as the book ran it, whoever started the kernel."""

import os
from collections.abc import Mapping

from IPython.display import display

from leeway import checks
from leeway.companion.command.chapters import ROOT, chapters
from leeway.companion.command.parameters import changed

# A kernel cannot fold the text cells, so it asks JupyterLab to grey them.
_NOTICE = """<style>.jp-Notebook:has(.leeway-rerun) .jp-MarkdownOutput :is(p, li) {
opacity: 0.5 }</style>
<p class="leeway-rerun"><b>These are not the book's settings.</b> The tables, figures and verdicts
are yours, but the text cells describe the book's own run.</p>"""


def at_book_settings(chapter: str, variables: Mapping[str, object]) -> bool:
    """Return whether a chapter's ``globals()`` hold its defaults, and tell the checks."""
    if not os.environ.get("LEEWAY_RERUN"):  # or the leeway command has told them already
        source = chapters(ROOT).get(chapter)
        checks.rerun = source is None or bool(changed(source, variables))
        if checks.rerun:
            display({"text/html": _NOTICE}, raw=True)
    return not checks.rerun
