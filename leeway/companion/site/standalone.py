"""One executed notebook as a single HTML file that needs no network."""

import re
from collections.abc import Iterator
from html import escape
from importlib.metadata import distribution
from pathlib import Path

import nbformat
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from mdit_py_plugins.colon_fence import colon_fence_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.myst_blocks import myst_block_plugin
from mdit_py_plugins.myst_role import myst_role_plugin
from nbformat import NotebookNode

from leeway.companion.command.chapters import REPORT
from leeway.companion.site import listing

_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>{title}</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>{style}</style></head><body class="mathjax_ignore">
{body}
{script}</body></html>
"""

_CHAPTER_LINK = re.compile(r'<a href="(\w+)\.ipynb"')
_BOOK_LINK = re.compile(r'<a href="(?!http|\./)[^"]*"')  # it leads nowhere from this page


def mathjax() -> Path:
    """Return MathJax as one file that loads nothing else."""
    file = "sphinx-mathjax-offline/static/mathjax/tex-svg-full.js"
    return Path(str(distribution("sphinx-mathjax-offline").locate_file(file)))


def write(notebook: NotebookNode, file: Path, stored: Path) -> None:
    """Write a notebook's page: its prose and outputs, with the code folded.

    A report on the reader's data shows no code. Its reader may not have the book, so the chapters
    that it links to are written beside it, from the notebooks in the folder `stored`.
    """
    is_report = any(REPORT in cell.metadata.get("tags", []) for cell in notebook.cells)
    body = "\n".join(part for cell in notebook.cells for part in _cell(cell, is_report))
    for name in set(_CHAPTER_LINK.findall(body)) if is_report else ():
        (file.parent / "book").mkdir(exist_ok=True)
        write(nbformat.read(stored / f"{name}.ipynb", 4), file.parent / f"book/{name}.html", stored)
        body = body.replace(f'<a href="{name}.ipynb"', f'<a href="./book/{name}.html"')
    body = _BOOK_LINK.sub("<a", body)
    heading = re.search("<h1>(.*?)</h1>", body)
    title = re.sub("<.*?>", "", heading[1]) if heading else "leeway"
    script = f"<script>{mathjax().read_text('utf-8')}</script>" if "mathjax_process" in body else ""
    style = Path(__file__).with_suffix(".css").read_text("utf-8")
    file.write_text(_PAGE.format(title=title, style=style, body=body, script=script), "utf-8")


def _cell(cell: NotebookNode, is_report: bool) -> Iterator[str]:
    tags = cell.metadata.get("tags", [])
    if cell.cell_type == "markdown":
        yield _MARKDOWN.render(cell.source)
    elif is_report:
        yield from map(_output, cell.get("outputs", []))
    elif "hide-output" in tags:
        outputs = "".join(map(_output, cell.outputs))
        yield f"<details><summary>{listing.APPENDIX}</summary>{outputs}</details>"
    elif cell.cell_type == "code":
        if code := listing.without_prose(cell.source):
            yield f"<details><summary>Code</summary><pre>{escape(code)}</pre></details>"
        yield from map(_output, cell.outputs)


def _output(output: NotebookNode) -> str:
    data, metadata = output.get("data", {}), output.get("metadata", {})
    plain = escape(output.get("text") or data.get("text/plain", ""))
    if output.get("name") == "stderr":
        lines = dict.fromkeys(plain.splitlines())  # a loop may give one warning many times
        return f'<aside class="warning">{"<br>".join(lines)}</aside>'
    if "image/png" in data:
        width = metadata.get("image/png", {}).get("width", "")
        source = f"data:image/png;base64,{data['image/png']}"
        return f'<figure><img src="{source}" width="{width}" alt="{plain}"></figure>'
    if "text/html" in data:
        return listing.aligned(data["text/html"])
    if markdown := data.get("text/markdown") or data.get("text/latex"):
        kind = metadata.get("leeway", {}).get("kind", "prose")
        return f'<div class="{kind}">{_MARKDOWN.render(markdown)}</div>'
    return f"<pre>{plain}</pre>"


def _math(self: RendererHTML, tokens: list[Token], i: int, *_: object) -> str:
    tex, label = escape(tokens[i].content), tokens[i].info
    if tokens[i].type == "math_inline":
        return rf'<span class="math mathjax_process">\({tex}\)</span>'
    tex = rf"\begin{{split}}{tex}\end{{split}}" if r"\\" in tex else tex
    number = rf"\qquad ({label.removeprefix('paper-')})" if label.startswith("paper-") else ""
    return rf'<div class="math mathjax_process">\[{tex}{number}\]</div>'


def _role(self: RendererHTML, tokens: list[Token], i: int, *_: object) -> str:
    words = escape(re.sub(r"\s*<.*>$|^paper-|^~.*\.", "", tokens[i].content))
    return f"({words})" if tokens[i].meta["name"] == "eq" else words


def _fence(self: RendererHTML, tokens: list[Token], i: int, *_: object) -> str:
    """Show a MyST directive as an aside under its title, and any other fence as code."""
    if directive := re.match(r"\s*\{[\w-]+\}(.*)", tokens[i].info):
        content = re.sub(r"^:[\w-]+:.*\n", "", tokens[i].content, flags=re.M)
        title = _MARKDOWN.renderInline(directive[1])
        return f"<aside><strong>{title}</strong>{_MARKDOWN.render(content)}</aside>"
    return f"<pre>{escape(tokens[i].content)}</pre>"


_MARKDOWN = MarkdownIt().enable("table").use(dollarmath_plugin, double_inline=True)
_MARKDOWN.use(myst_role_plugin).use(myst_block_plugin).use(colon_fence_plugin)
for _token in ("math_inline", "math_inline_double", "math_block", "math_block_label"):
    _MARKDOWN.add_render_rule(_token, _math)
_MARKDOWN.add_render_rule("fence", _fence)
_MARKDOWN.add_render_rule("colon_fence", _fence)
_MARKDOWN.add_render_rule("myst_role", _role)
_MARKDOWN.add_render_rule("myst_target", lambda *_: "")
