"""The book's Sphinx extension: the paper's numbering, generated parts, and chapters' layout."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from pkgutil import resolve_name
from string import ascii_lowercase

import nbformat
from docutils import nodes
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell
from sphinx.application import Sphinx
from sphinx.config import Config

from leeway.companion.site import generated, links, listing, search
from leeway.companion.site.standalone import mathjax

_MARKER = re.compile(r"^<!-- ((?:generated|figure|computed): [\w .:-]+) -->$", re.M)
_FOLDS = {"parameters": "Parameters", "hide-cell": "Set-up", "hide-input": "Code"}
_records = lru_cache(maxsize=1)(generated.records)  # each build has a folder of its own


def setup(app: Sphinx) -> None:
    """Register the extension."""
    app.add_config_value("search_keywords", {}, "html")
    app.connect("config-inited", _bundle_mathjax)
    app.connect("source-read", _rewrite)
    app.connect("doctree-read", _number_equations)
    app.connect("doctree-resolved", links.link_names)
    app.connect("html-page-context", search.add_page)
    app.connect("build-finished", _sources_as_scripts)


def _bundle_mathjax(app: Sphinx, config: Config) -> None:
    config.html_static_path.append(str(mathjax()))
    config.mathjax_path = mathjax().name


def _sources_as_scripts(app: Sphinx, error: Exception | None) -> None:
    """Let book.js save a page's source from disk, where a page may read no file but a script."""
    for source in list(Path(app.outdir).glob("_sources/*/*")):
        text = json.dumps(source.read_text("utf-8"))
        Path(f"{source}.js").write_text(f"saveSource({text});", "utf-8")


def _number_equations(app: Sphinx, doctree: nodes.document) -> None:
    """Show `paper-N` as (N), and letter the other labelled equations so that none can clash."""
    letters = iter(ascii_lowercase)
    for node in doctree.findall(nodes.math_block):
        if label := node.get("label"):
            node["number"] = label[6:] if label.startswith("paper-") else next(letters)
            app.env.get_domain("math").equations[label] = (app.env.docname, node["number"])


def _rewrite(app: Sphinx, name: str, source: list[str]) -> None:
    root = Path(app.srcdir)
    if Path(app.env.doc2path(name)).suffix == ".ipynb":
        notebook = nbformat.reads(source[0], 4)
        cells = enumerate(notebook.cells)
        notebook.cells = [new for i, cell in cells for new in _lay_out(cell, Path(name).name, i)]
        for cell in notebook.cells:
            cell.source = generated.with_errata(cell.source, _records(root))
        source[0] = nbformat.v4.writes(notebook)
    else:
        source[0] = _MARKER.sub(lambda marker: _generate(root, *marker[1].split()), source[0])


def _generate(root: Path, kind: str, part: str, *words: str) -> str:
    if kind == "figure:":
        return generated.figure(root / "notebooks" / f"{part}.ipynb", *words)
    if kind == "computed:":
        return resolve_name(part)()
    return getattr(generated, part)(_records(root), *words)


def _lay_out(cell: NotebookNode, chapter: str, index: int) -> Iterator[NotebookNode]:
    """Split a code cell into its code and one cell per output, so that prose reads as prose."""
    tags = cell.metadata.setdefault("tags", [])
    if cell.cell_type != "code" or "remove-cell" in tags:
        yield cell
        return
    for output in cell.outputs:
        if html := output.get("data", {}).get("text/html"):
            output.data["text/html"] = listing.aligned(html)
    if "hide-output" in tags:
        yield _folded(cell, listing.APPENDIX, "hide-cell")
        return
    outputs, cell.outputs = cell.outputs, []
    cell.source = listing.without_prose(cell.source)
    label = next((_FOLDS[tag] for tag in _FOLDS if tag in tags), None)
    if cell.source:
        folds = label or listing.only_verdicts(cell.source)
        yield _folded(cell, label or "Code", "hide-input") if folds else cell
    yield from _outputs(outputs, chapter, index)


def _folded(cell: NotebookNode, label: str, tag: str) -> NotebookNode:
    cell.metadata = {
        "tags": [tag],
        "mystnb": {"code_prompt_show": label, "code_prompt_hide": label},
    }
    return cell


def _outputs(outputs: list[NotebookNode], chapter: str, index: int) -> Iterator[NotebookNode]:
    for i, output in enumerate(outputs):
        record = output.get("metadata", {}).get("leeway", {"kind": "prose"})
        markdown = output.get("data", {}).get("text/markdown")
        if record["kind"] == "figure":
            yield _figure(output, caption=outputs[i + 1].data["text/markdown"])
        elif markdown is None:
            yield _bare(output)
        elif record["kind"] == "prose":
            yield new_markdown_cell(markdown)
        elif record["kind"] != "caption":
            label = generated.anchor(chapter, index, i)
            yield new_markdown_cell(generated.boxed(markdown, record, label))


def _figure(output: NotebookNode, caption: str) -> NotebookNode:
    image = {"alt": output.data["text/plain"], "width": f"{output.metadata['image/png'].width}px"}
    output.data = {"image/png": output.data["image/png"]}
    return _bare(output, image=image, figure={"caption": " ".join(caption.split())})


def _bare(output: NotebookNode, **options: dict) -> NotebookNode:
    metadata = {"tags": ["remove-input"], "mystnb": options}
    return new_code_cell("pass", outputs=[output], metadata=metadata)  # an empty cell is dropped
