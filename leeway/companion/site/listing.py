"""How the book and a run's own page both present a cell: which code shows, and tables' layout."""

import ast
import re

from bs4 import BeautifulSoup

#: The label under which a cell tagged `hide-output` is folded, outputs and all.
APPENDIX = "All the numbers"

_PROSE = {"say"}
_VERDICTS = {*_PROSE, "checks.claim", "checks.finding", "checks.erratum"}


def without_prose(code: str) -> str:
    """Return a cell's code without its calls of `_PROSE`, and with `show` cut to what it draws."""
    lines = code.splitlines()
    for statement in reversed(_statements(code)):
        span = slice(statement.lineno - 1, statement.end_lineno)
        match statement:
            case ast.Expr(ast.Call(ast.Name("show"), [drawing, *_])):
                drawn = isinstance(drawing, ast.Call) and ast.get_source_segment(code, drawing)
                lines[span] = [drawn] if drawn else []
            case _ if _calls(statement, _PROSE):
                lines[span] = []
    return "\n".join(lines).strip()


def only_verdicts(code: str) -> bool:
    """Whether a cell does nothing but state claims, findings and errata."""
    found = _statements(code)
    return bool(found) and all(_calls(statement, _VERDICTS) for statement in found)


def aligned(html: str) -> str:
    """Mark a table's columns of words, to be set flush left while numbers are flush right."""
    soup = BeautifulSoup(html, "html.parser")
    rows = [row.find_all(["th", "td"]) for row in soup.select("thead tr:last-child, tbody tr")]
    for column in zip(*(reversed(row) for row in rows)):  # a row may lack its first headings
        if any(cell.name == "th" or re.search("[A-Za-z]{2}", cell.text) for cell in column[1:]):
            for cell in column:
                cell["class"] = "words"
    return str(soup)


def _statements(code: str) -> list[ast.stmt]:
    """Parse a cell's code."""
    try:
        return ast.parse(code).body
    except SyntaxError:  # IPython's own syntax
        return []


def _calls(statement: ast.stmt, functions: set[str]) -> bool:
    match statement:
        case ast.If(body=body, orelse=orelse):
            return all(_calls(inner, functions) for inner in body + orelse)
        case ast.Expr(ast.Call(function)):
            return ast.unparse(function) in functions
    return False
