"""The passages that book/_static/search.js ranks: each section, API entry and numbered equation.

Sphinx's own index holds neither the order of words nor their counts, and so cannot rank by them.
"""

import json
from collections.abc import Iterator
from pathlib import Path

from docutils import nodes
from sphinx.addnodes import desc
from sphinx.application import Sphinx

_LEFT_OUT = (nodes.section, desc, nodes.math_block, nodes.raw, nodes.comment)


def add_page(app: Sphinx, page: str, template: str, context: dict, tree: nodes.document) -> None:
    """Add a page's keywords, bold terms and passages to a script, which loads even from disk."""
    if page == "search":
        app.add_js_file("../passages.js", loading_method="defer")
        app.add_js_file("search.js", loading_method="defer")
    elif tree:
        bold = [node.astext() for node in tree.findall(nodes.strong)]
        entry = [app.config.search_keywords.get(page, []), bold, *_passages(tree)]
        with Path(app.outdir, "passages.js").open("a", encoding="utf-8") as script:
            script.write(f"(window.PAGES ??= {{}})[{page!r}] = {json.dumps(entry)};\n")


def _passages(tree: nodes.document) -> Iterator[tuple[str, str, str]]:
    """Yield each passage's anchor, heading and text. The first has the page's title."""
    for part in tree.findall(nodes.section):
        yield part["ids"][0], part[0].astext(), "".join(map(_text, part[1:]))
    for signature, *_, body in tree.findall(desc):
        yield signature["ids"][0], signature["ids"][0], _text(body)
    for equation in tree.findall(nodes.math_block):
        if str(equation["number"]).isdigit():
            yield equation["ids"][0], f"Eq. {equation['number']}", ""


def _text(node: nodes.Node) -> str:
    """Return a node's words, with a blank line after each block.

    Inner passages are left out, and so are TeX and a chapter's code, which make poor excerpts.
    """
    if isinstance(node, nodes.Text):
        return node.astext()
    if isinstance(node, _LEFT_OUT) or "cell_input" in node["classes"]:
        return ""
    if isinstance(node, nodes.math) and "\\" in node.astext():
        return "…"
    return "".join(map(_text, node.children)) + ("" if isinstance(node, nodes.Inline) else "\n\n")
