"""A chapter that ran at other settings, presented as a replication of the book's run."""

from itertools import pairwise

from markdown_it import MarkdownIt
from nbformat import NotebookNode

from leeway.companion.command.parameters import Parameter, Values
from leeway.companion.escaping import text

_NOTICE = """The tables, figures and verdicts on this page are yours. The book's text describes the
book's own run, so it is folded away, and its findings are left out."""


def claims(notebook: NotebookNode) -> list[dict]:
    """Return the record of each claim that a run has made."""
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    records = (output.get("metadata", {}).get("leeway", {}) for output in outputs)
    return [record for record in records if record.get("kind") == "claim"]


def present(notebook: NotebookNode, changed: list[Parameter], values: Values) -> None:
    """Fold the book's text, and put what was changed and the verdicts under the title."""
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = _folded(cell.source)
    changes = [(f"`{p.name}`", text(values[p.name]), text(p.default)) for p in changed]
    opening = [_table("Changed", changes)]
    if found := claims(notebook):
        rows = [(c["statement"], f"**{c['verdict']}**", c["book"]) for c in found]
        opening.append(_table("Claim", rows))
    title, _, rest = notebook.cells[0].source.partition("\n")
    notebook.cells[0].source = "\n\n".join([title, *opening, _NOTICE, rest])


def _table(heading: str, rows: list[tuple[str, str, str]]) -> str:
    lines = [(heading, "This run", "The book"), ("---",) * 3, *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _folded(markdown: str) -> str:
    """Fold all of a text cell but its headings."""
    lines, parts = markdown.splitlines(), []
    tokens = MarkdownIt().parse(markdown)
    headings = [token.map[0] for token in tokens if token.type == "heading_open" and token.map]
    for heading, end in pairwise([-1, *headings, len(lines)]):
        if heading >= 0:
            parts.append(lines[heading])
        if body := "\n".join(lines[heading + 1 : end]).strip():
            parts.append(f"<details><summary>The book's text</summary>\n\n{body}\n\n</details>")
    return "\n\n".join(parts)
