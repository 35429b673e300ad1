"""The Equations and Claims pages, written from the records that `leeway.checks` leaves."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from leeway.checks import EQUATIONS, equation_name
from leeway.companion.command.chapters import chapters

VERDICTS = {
    "reproduced": "Reproduced",
    "partly": "Partly reproduced",
    "not reproduced": "Not reproduced",
}


def anchor(chapter: str, cell: int, output: int) -> str:
    """Return the label under which the book shows one check."""
    return f"{chapter}-check-{cell}-{output}".replace("_", "-")


def records(root: Path) -> list[dict]:
    """Return every check in the executed notebooks, in reading order, each with its link."""
    return [r for path in chapters(root, ".ipynb").values() for r in _records(path)]


def _records(path: Path) -> Iterator[dict]:
    cells = json.loads(path.read_text("utf-8"))["cells"]
    heading = re.search("^# (.*)", "".join(cells[0]["source"]), re.M)
    title = heading[1].partition(":")[0] if heading else path.stem
    for i, cell in enumerate(cells):
        for j, output in enumerate(cell.get("outputs", [])):
            if record := output.get("metadata", {}).get("leeway"):
                label = anchor(path.stem, i, j)
                yield record | {"page": path.stem, "anchor": label, "link": f"[{title}](#{label})"}


def unchecked(found: list[dict]) -> list[int | str]:
    """Return the paper's equations that no chapter checks."""
    return [n for n in EQUATIONS if not any(n in record.get("numbers", []) for record in found)]


def equations(found: list[dict], *numbers: str) -> str:
    """Return a table of some equations, or of all, with how each was checked.

    The page must give the label `code-N` to the function that implements equation N.
    """
    rows = ["| Equation | How it was checked | Result |", "|---|---|---|"]
    for number in (n for n in EQUATIONS if str(n) in numbers or not numbers):
        checks = [record for record in found if number in record.get("numbers", [])]
        name = f"{{eq}}`paper-{number}`" if isinstance(number, int) else equation_name(number)
        how = "<br>".join(f"{_one_line(check['how'])} ({check['link']})" for check in checks)
        result = _result(number, found) if checks else "not checked"
        rows.append(_row(name, f"{how}<br>*Code:* {{ref}}`code-{number}`", result))
    return "\n".join(rows)


def _result(number: int | str, found: list[dict]) -> str:
    """Say whether a checked equation holds as printed, with a link to each of its errata."""
    slips = _slips(str(number), found)
    links = ", ".join(f"[erratum](#{slip['anchor']})" for slip in slips)
    if any(slip.get("misprint") for slip in slips):
        return f"✗ as printed;<br>✓ corrected:<br>{links}"
    return f"✓ with care:<br>{links}" if slips else "✓ holds"


def _slips(number: str, found: list[dict]) -> list[dict]:
    """Return the errata whose place names an equation, as in "Section 3.2, Eqs. 28 and 29"."""
    named = re.compile(rf"Eqs?\. (\d+(, | and ))*{number}\b")
    return [r for r in found if r["kind"] == "erratum" and named.search(r["where"])]


def with_errata(markdown: str, found: list[dict]) -> str:
    """Put a link to its erratum under each of the paper's equations that has one."""
    for label, number in re.findall(r"(\$\$ \(paper-(\d+)\))", markdown):
        for slip in _slips(number, found):
            link = f"[Erratum on Eq. {number}](#{slip['anchor']})"
            markdown = markdown.replace(label, f"{label}\n\n:::{{div}} see-erratum\n{link}\n:::\n")
    return markdown


def verdicts(found: list[dict]) -> str:
    """Return one sentence that counts the verdicts."""
    count = Counter(record["verdict"] for record in found if record["kind"] == "claim")
    tally = ", ".join(f"{count[verdict]} {verdict}" for verdict in VERDICTS)
    return f"The book tests {count.total()} of the paper's claims: **{tally}**."


def index(found: list[dict]) -> str:
    """Return a table with a row for each figure or section, that links to its claims by verdict."""
    pages: dict[str, dict[str, str]] = {}
    for n, claim in _numbered(found):
        cells = pages.setdefault(claim["page"], dict.fromkeys(VERDICTS, ""))
        cells[claim["verdict"]] += f"[#{n}](#claim-{n}) "
    rows = [_row(f"[](/notebooks/{page}.ipynb)", *cells.values()) for page, cells in pages.items()]
    return "\n".join(["| Chapter | Reproduced | Partly | Not |", "|---|---|---|---|", *rows])


def claims(found: list[dict]) -> str:
    """Return every claim with its measurement, under its verdict, the exceptions first."""
    parts = []
    for verdict in reversed(VERDICTS):
        if cards := [_card(n, c) for n, c in _numbered(found) if c["verdict"] == verdict]:
            parts += [f"## {VERDICTS[verdict]}", *cards]
    return "\n\n".join(parts)


def _numbered(found: list[dict]) -> Iterator[tuple[int, dict]]:
    return enumerate((record for record in found if record["kind"] == "claim"), 1)


def _card(number: int, claim: dict) -> str:
    paragraphs = [
        f"**Claim {number} ({claim['where']}).** {claim['statement']}",
        f"**Verdict: {claim['verdict']}.** {claim['parts']}",
        f"*Measured:* {claim['measured']} ({claim['link']})",
    ]
    return boxed(_rooted("\n\n".join(paragraphs)), claim, f"claim-{number}")


def errata(found: list[dict]) -> str:
    """Return the list of errata."""
    chosen = [record for record in found if record["kind"] == "erratum"]
    return "\n".join(f"- **{r['where']}.** {_one_line(r['text'])} ({r['link']})" for r in chosen)


def figure(notebook: Path, name: str) -> str:
    """Return a chapter's figure, with its caption, for another page."""
    cells = json.loads(notebook.read_text("utf-8"))["cells"] if notebook.exists() else []
    for drawn, caption in pairwise(out for cell in cells for out in cell.get("outputs", [])):
        if drawn.get("metadata", {}).get("leeway") == {"kind": "figure", "name": name}:
            png, alt = ("".join(drawn["data"][kind]) for kind in ("image/png", "text/plain"))
            words = _one_line("".join(caption["data"]["text/markdown"]))
            options = f":alt: {json.dumps(' '.join(alt.split()), ensure_ascii=False)}"
            return f"```{{figure}} data:image/png;base64,{png}\n{options}\n\n{words}\n```"
    return f"{{ref}}`missing figure {name} of {notebook.stem}`"  # Sphinx warns of it


def boxed(markdown: str, record: dict, label: str) -> str:
    """Wrap a check's text in a labelled block that the style sheet colours by kind and verdict."""
    classes = f"check {record['kind']} {record.get('verdict', '').replace(' ', '-')}"
    return f"({label})=\n::::::{{div}} {classes}\n\n{markdown}\n::::::"


def _rooted(markdown: str) -> str:
    """Make a chapter's links to its neighbours work from any page."""
    return re.sub(r"\]\((\w+\.ipynb)", r"](/notebooks/\1", markdown)


def _one_line(markdown: str) -> str:
    return " ".join(_rooted(markdown).split())


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
