"""The `leeway` command. Each subcommand imports what it needs, so that `list` starts at once."""

import argparse
import signal
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path

from leeway.companion.command.chapters import INSTALLED, ROOT, CommandError, chapters, find, title

_INSTALL = """this command needs the book extra ({missing} is missing). In a clone of leeway, run
    pip install ".[book]"
or add [book] to the wheel or git URL that you installed leeway-bayes from."""


def main(argv: list[str] | None = None) -> None:
    """Run the command, and turn the failures that a user can mend into short messages."""
    parser = _parser()
    options, rest = parser.parse_known_args(argv or sys.argv[1:] or ["--help"])
    if rest:
        hint = ". Give each value as -p name=value" if options.command is _run else ""
        parser.error(f"unrecognized arguments: {' '.join(rest)}{hint}")
    try:
        options.command(options)
    except BrokenPipeError:  # as in `leeway list | head`
        sys.exit(1)
    except (CommandError, OSError) as error:
        sys.exit(f"leeway: {error}")
    except ModuleNotFoundError as error:
        sys.exit("leeway: " + _INSTALL.format(missing=error.name))
    except KeyboardInterrupt:
        print("\nleeway: interrupted.", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)


def _list(options: argparse.Namespace) -> None:
    """List the chapters, or one chapter's parameters."""
    if not options.chapter:
        known = chapters(options.book)
        for name, source in known.items():
            print(f"{name:{max(map(len, known))}}  {title(source)}")
        return
    from leeway.companion.command.parameters import declared

    source = find(options.book, options.chapter)
    print(f"{source.stem}: {title(source)}\n")
    for p in declared(source).values():
        print(f"{p.name}: {p.annotation} = {p.default!r}\n{textwrap.indent(p.meaning, '    ')}")


def _run(options: argparse.Namespace) -> None:
    """Run one chapter with your parameters."""
    from leeway.companion.command.parameters import gather, vary

    source = find(options.book, options.chapter)
    values = gather(source, options.parameter, options.file)
    grid = vary(source, options.vary)
    from leeway.companion.command.run import run, run_grid

    out = options.out or Path("_build", "runs", source.stem)
    for name in run_grid(source, values, grid, out) if grid else run(source, values, out):
        print(out / name)


def _refresh(options: argparse.Namespace) -> None:
    """Rewrite the outputs stored in the notebooks, after an intended change."""
    if INSTALLED and options.book == ROOT:
        raise CommandError("refresh changes a clone of the book. In one, add `--book .`")
    from leeway.companion.command.execute import execute_all

    sources = _chosen(options.book, options.chapters)
    execute_all(sources, options.book / "notebooks", tracebacks=True)


def _build(options: argparse.Namespace) -> None:
    """Execute every chapter and build the site."""
    from leeway.companion.site.build import build

    draft = None if options.draft is None else _chosen(options.book, options.draft)
    out = options.out or Path("_build", "html" if draft is None else "draft")
    build(options.book, out, options.stored or draft is not None, draft)
    print(out / "index.html")


def _chosen(root: Path, names: list[str]) -> list[Path]:
    return list(dict.fromkeys(find(root, name) for name in names or chapters(root)))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="leeway",
        description="Re-run and build the companion to Learning Naive Bayes from Noisy Data.",
        epilog="Any unique prefix names a chapter.",
    )
    commands = parser.add_subparsers(required=True, title="commands")

    def add(command: Callable[[argparse.Namespace], None]) -> argparse.ArgumentParser:
        name, about = command.__name__.removeprefix("_"), command.__doc__
        added = commands.add_parser(name, help=about, description=about)
        added.set_defaults(command=command)
        added.add_argument(
            "--book", type=_path, default=ROOT, metavar="DIR", help="another book's root"
        )
        return added

    add(_list).add_argument("chapter", nargs="?")
    run = add(_run)
    run.add_argument("chapter")
    run.add_argument(
        "-p", "--parameter", action="append", default=[], metavar="NAME=VALUE", help="one value"
    )
    run.add_argument(
        "--vary", action="append", default=[], metavar="NAME=A,B,C", help="one run for each value"
    )
    run.add_argument("-f", "--file", type=_path, help="values in a YAML file; -p wins over them")
    run.add_argument("--out", type=_path, metavar="DIR", help="default: _build/runs/CHAPTER")
    add(_refresh).add_argument("chapters", nargs="*", metavar="CHAPTER", help="default: all")
    build = add(_build)
    build.add_argument("--out", type=_path, metavar="DIR", help="default: _build/html")
    build.add_argument("--stored", action="store_true", help="use stored outputs; execute nothing")
    build.add_argument(
        "--draft",
        nargs="*",
        metavar="CHAPTER",
        help="preview these chapters, or all, from stored outputs in _build/draft, "
        "passing over missing pages and broken links",
    )
    return parser


def _path(text: str) -> Path:
    return Path(text).expanduser()
