"""How words are compared, and quoted in messages."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache

_INVISIBLE = re.compile("[\0\x1a\u200b\ufeff]")
_ENDING = re.compile(r"^(-?\d+)[.,]00?$|(?<=[^.])\.$")


class InputError(ValueError):
    """A file or an option cannot be used as given. The message names the cause and the remedy.

    It quotes no cell of a column that is left out.
    """


@contextmanager
def blame(culprit: str, errors: type[Exception] = ValueError) -> Iterator[None]:
    """Turn errors into refusals that name the option or the file at fault."""
    try:
        yield
    except errors as error:
        raise InputError(f"{culprit}: {error}") from None


def tidy(cell: str) -> str:
    """Drop what is not part of an answer: stray spaces, invisible marks, quotes after a space."""
    visible = _INVISIBLE.sub("", unicodedata.normalize("NFC", cell))
    return " ".join(re.sub(r'^\s+"(.*)"\s*$', r"\1", visible).split())


@lru_cache(maxsize=50_000)
def key(cell: str) -> str:
    """Return what all spellings of one answer share: `Yes` and `yes.`, or `2` and `2.0`."""
    folded = unicodedata.normalize("NFKC", tidy(cell)).casefold().replace("’", "'")
    return _ENDING.sub(r"\1", folded)


def match(word: object, among: Collection[str]) -> str | None:
    """Return the one member of `among` that `word` spells, if there is one."""
    if (text := tidy(str(word))) in among:
        return text
    meant = {key(text).replace("_", " ")}
    if isinstance(word, bool):  # papermill's YAML makes False of no
        meant.add("yes" if word else "no")
    found = [one for one in among if key(one).replace("_", " ") in meant]
    return found[0] if len(found) == 1 else None


def spelt(word: object, among: Collection[str]) -> str:
    """Return `word` as it is spelt `among` these, or else as it was given."""
    return match(word, among) or tidy(str(word))


def clip(word: object, width: int = 60) -> str:
    """Shorten a long word in the middle, since both ends tell words apart."""
    full, half = str(word), width // 2
    return full if len(full) <= width else f"{full[:half]}…{full[-half:]}"


def some(words: Iterable[object], most: int = 8) -> str:
    """Quote the first few words, and count the rest."""
    listed = list(words)
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(repr(clip(word)) for word in listed[:most]) + rest


def count(number: int, noun: str) -> str:
    """Return "1 row" or "2,000 rows"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
