"""From the bytes of a text file to a grid of cells, exactly as written."""

import re
from collections import Counter

import chardet
import clevercsv
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from .words import InputError, blame

#: Unicode, and the code pages in which Windows saves text.
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp874"]
ENCODINGS += ["cp932", "gb18030", "cp949", "cp950", *(f"cp{page}" for page in range(1250, 1258))]

HEAD = 30_000  # bytes from which the dialect and the width are told
_BLOCK = 1 << 22  # bytes that Arrow splits at a time, and so the longest row
_NESTED = re.compile(r'\s*(\{\s*"|\[\s*["{[]|<(\?xml|!doctype|html|table))', re.IGNORECASE)
_UNCLOSED = "Look for a quotation mark that is never closed."


def find_encoding(raw: bytes, usual: str) -> str:
    """Return the encoding of a text. If `usual` is a code page, no other one is considered."""
    raw = raw[:HEAD] if raw.isascii() else raw  # the rest of it could add nothing
    found = chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=ENCODINGS)
    name = (found["encoding"] or "").lower().replace("ascii", "utf-8")
    if "utf" not in name + usual:
        return usual
    if not name or found["confidence"] < 0.01:
        raise InputError("it is no text file, or its code page is unclear. Set encoding.")
    return name


def find_dialect(head: str) -> tuple[str, str]:
    """Return the separator and the quotation mark of a file that starts with `head`."""
    if _NESTED.match(head):
        raise InputError("it holds JSON or markup, not a table. Save it as CSV.")
    lines = [line for line in head.splitlines(True) if not line.startswith(("#", "sep="))]
    found = clevercsv.Detector().detect("".join(lines).replace("\0", ""), delimiters=",;\t|")
    quote = "'" if found and found.quotechar == "'" else '"'
    words = {len(line.split()) for line in lines[:20] if line.strip()}
    if found and found.delimiter or 1 in words:
        return found and found.delimiter or ",", quote
    if len(words) > 1 or words == {2}:
        raise InputError("set separator=space if spaces part its columns, or else separator=comma.")
    return " ", quote


def split(raw: bytes, separator: str, quote: str) -> list[pd.DataFrame]:
    """Split UTF-8 text into one grid for each length of row. Their index counts the rows."""

    dialect = dict(delimiter=separator, quote_char=quote, newlines_in_values=quote.encode() in raw)

    def rows_of(text: bytes, length: int) -> tuple[pd.DataFrame, list[pa.csv.InvalidRow]]:
        others: list[pa.csv.InvalidRow] = []
        names = [str(position) for position in range(length)]

        def set_aside(row: pa.csv.InvalidRow) -> str:
            others.append(row)
            return "skip"

        with blame(f"a row is over {_BLOCK >> 20} MB. {_UNCLOSED} In detail", pa.ArrowInvalid):
            table = pa.csv.read_csv(
                pa.BufferReader(text),
                pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK),
                pa.csv.ParseOptions(
                    **dialect, ignore_empty_lines=False, invalid_row_handler=set_aside
                ),
                pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        return table.to_pandas(types_mapper=pd.ArrowDtype), others

    single, several = rows_of(raw[: raw.find(b"\n", HEAD) + 1 or len(raw)], 1)
    lengths = Counter([1] * len(single) + [row.actual_columns for row in several])
    usual, others = rows_of(raw, max(lengths, key=lambda length: lengths[length] * length))
    numbers = pd.RangeIndex(1, len(usual) + len(others) + 1)
    grids = [usual.set_axis(numbers.difference([row.number for row in others]))]
    for length in sorted({row.actual_columns for row in others}):
        alike = {row.number: row.text for row in others if row.actual_columns == length}
        grids.append(rows_of("\n".join(alike.values()).encode(), length)[0].set_axis(list(alike)))
    return grids


def lines_of(grid: pd.DataFrame, raw: bytes, quote: str) -> pd.Index:
    """Return the line on which each row starts; refuse rows that a stray quotation mark joins."""
    end = "\n" if b"\n" in raw else "\r"
    if quote.encode() not in raw or raw.count(end.encode(), 0, -1) < len(grid):
        return grid.index
    tall = pd.concat(cells[cells.str.contains(end, regex=False)] for _, cells in grid.items())
    breaks = tall.str.count(end).astype(int).groupby(level=0).sum()
    lines = grid.index + breaks.reindex(grid.index - 1, fill_value=0).cumsum().to_numpy()
    offset = 0
    for row, cell in tall.sort_index(kind="stable").items():
        # A sound cell of several lines stands in the file between quotation marks.
        if (
            offset := raw.find(f"{quote}{cell.replace(quote, 2 * quote)}{quote}".encode(), offset)
        ) < 0:
            raise InputError(f"a cell on line {lines[row - 1]} runs on below. {_UNCLOSED}")
    return lines
