"""Put finished results into a user's folder: all of them or none, and at no other file's cost.

A file that is in the way moves to `earlier-N`, unless it is exactly what the same chapter last
wrote and no input of the run.
"""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from leeway.companion.command.chapters import CommandError
from leeway.companion.keeping import digest, earlier_folder

#: In an output folder: the `owner` and `sha256` of each file that leeway wrote there.
LEDGER = ".leeway-files.json"
#: In an output folder only while its files are exchanged, so it also keeps a second writer out.
EXCHANGE = ".leeway-exchange"


def _read_ledger(out: Path) -> dict[str, dict]:
    if not (file := out / LEDGER).exists():
        return {}
    with suppress(ValueError, TypeError, KeyError):
        match json.loads(file.read_text("utf-8")):
            case {"version": 2, "files": dict(files)}:
                return {name: entry for name, entry in files.items() if entry["owner"]}
            case dict(owners) if "version" not in owners:  # version 1, which has no hashes
                return {name: {"owner": owner, "sha256": None} for name, owner in owners.items()}
    raise CommandError(f"{file} is damaged, or from a later leeway. Choose another --out.")


def files_in(folder: Path) -> list[str]:
    """Return the names of the files in a folder and below it."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in files)


def _require_usable(out: Path) -> None:
    """Refuse a folder that could not take results, before any time is spent on them."""
    if file := next((path for path in (out, *out.parents) if path.is_file()), None):
        raise CommandError(f"{file} is a file, and --out needs a folder.")
    if (out / EXCHANGE).exists():
        raise CommandError(
            f"Another run is writing to {out}, or was killed while it did. If none is running, "
            f"take what you need from {out / EXCHANGE} and delete it."
        )
    _read_ledger(out)


@contextmanager
def replacing(out: Path, *owners: str, inputs: Collection[str] = ()) -> Iterator[Path]:
    """Provide an empty folder, whose files replace those of `owners` in `out` after the block.

    The new files belong to the first owner. If they cannot be put in, they stay where they are.
    `inputs` are the texts in which the user may have named a file for the run to read.
    """
    _require_usable(out)
    finished = Path(tempfile.mkdtemp(prefix="leeway-"))
    try:
        yield finished
    except BaseException:
        shutil.rmtree(finished)
        raise
    try:
        _publish(finished, out, owners, inputs)
    except (CommandError, OSError) as error:
        raise CommandError(
            f"{error}\nThe new results were not put in {out}. They are kept in {finished}."
        ) from None
    shutil.rmtree(finished)


def _publish(finished: Path, out: Path, owners: tuple[str, ...], inputs: Collection[str]) -> None:
    arriving = files_in(finished)
    with _exchange(out) as (new, old):
        # All that needs room on the disk comes first. After it, files are only renamed.
        shutil.copytree(finished, new)
        ledger, earlier, moves = _read_ledger(out), earlier_folder(out), []
        own = {name: ledger.pop(name) for name in list(ledger) if ledger[name]["owner"] in owners}
        for name in own.keys() | arriving:
            file, written = out / name, own.get(name, {}).get("sha256")
            inside = file.parent.resolve().is_relative_to(out.resolve())
            if os.path.lexists(file) and (inside or name in arriving):
                untouched = file.is_file() and digest(file) == written
                spare = untouched and not _is_named(file, inputs)
                moves.append((file, (old if spare else earlier) / name))
        ledger |= {name: {"owner": owners[0], "sha256": digest(new / name)} for name in arriving}
        (new / LEDGER).write_text(json.dumps({"version": 2, "files": ledger}, indent=1), "utf-8")
        _move_all(moves + [(new / name, out / name) for name in [*arriving, LEDGER]])
    if earlier.exists():
        print(f"Note: files that were in the way are now in {earlier}.", file=sys.stderr)


def _is_named(file: Path, texts: Collection[str]) -> bool:
    """Whether a text links to `file`, or holds its name, as `{age: out/matrix.csv}` does."""
    targets = [os.path.realpath(os.path.expanduser(text)) for text in texts]
    return any(file.name.lower() in text.lower() for text in [*texts, *targets])


@contextmanager
def _exchange(out: Path) -> Iterator[tuple[Path, Path]]:
    """Provide folders for the new files and the old, on the same disk as `out`."""
    new, old = out / EXCHANGE / "new", out / EXCHANGE / "old"
    (out / EXCHANGE).mkdir(parents=True)
    try:
        yield new, old
    except BaseException:
        if not files_in(old):  # or even moving back failed, and these are the only copies
            shutil.rmtree(out / EXCHANGE)
        raise
    shutil.rmtree(out / EXCHANGE, ignore_errors=True)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Rename each file, or else put back those already renamed."""
    done = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.replace(source)
        raise
