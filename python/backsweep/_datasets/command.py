"""What the command hands over: cli/handover.c passes keywords and values, "--", and the paths."""

import csv
import os
import shutil
import signal
import sys
import tempfile
import warnings
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from .. import _messages
from .request import Request, time_unit_of


def _as_option(form: str, name: str, value: str) -> str:
    shown = value if value.replace("_", "").isalnum() else f"'{value}'"
    return f"--{name.replace('_', '-')}" + (f" {shown}" if form == "set" else "")


def _request(words: dict[str, str]) -> Request:
    """The words that are left name columns."""
    n, lam, names = (words.pop(keyword, None) for keyword in ("n", "lam", "names"))
    return Request(
        gamma=float(words.pop("gamma")),
        n=None if n is None else int(float(n)),
        lam=None if lam is None else float(lam),
        advantages=words.pop("advantages", None) is not None,
        autoreset=words.pop("autoreset", None) is not None,
        per_file=words.pop("per_file", None) is not None or None,
        decimal=words.pop("decimal", ""),
        names=None if names is None else tuple(next(csv.reader([names], skipinitialspace=True))),
        time_unit=time_unit_of(words.pop("time_unit", None)),
        time_format=words.pop("time_format", None),
        values=int(words.pop("values", -1)),
        labels=int(words.pop("labels", 0)),
        columns=words,
        for_command=True,
    )


def _run(words: dict[str, str], paths: list[str], scratch: Path) -> None:
    if not find_spec("pyarrow"):
        raise ImportError(
            f"{paths[0]}: dates, several files and formats other than delimited text need "
            "pip install 'backsweep[datasets]'"
        )
    from . import files, folders, formats

    output, request = words.pop("output", None), _request(words)
    if paths == ["-"]:
        paths = [str(scratch / "standard input")]
        with open(paths[0], "wb") as copy:
            shutil.copyfileobj(sys.stdin.buffer, copy)
    source = folders.Source.of(paths)
    if request.values >= 0:
        return files.write_chosen(source, replace(request, into=None), sys.stdout.buffer)
    if output and (not os.path.exists(output) or os.path.isfile(output) or os.path.isdir(output)):
        files.annotate_source(source, request, output)
        return None
    keeps_dialect = source.is_file and formats.format_of(source.root) is formats.Format.DELIMITED
    result = scratch / ("result" if keeps_dialect else "result.csv")
    files.annotate_source(source, request, result)
    with result.open("rb") as text, open(output or sys.stdout.fileno(), "wb") as target:
        shutil.copyfileobj(text, target)
    return None


def main() -> int:
    words, given = sys.argv[1:], {}
    while len(words) > 1 and words[0] != "--":
        keyword, given[keyword], *words = words
    if not words[1:] or "gamma" not in given:
        print("This is a part of the command backsweep; see backsweep --help.", file=sys.stderr)
        return 2
    if sys.platform == "win32":  # as the command itself writes
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    _messages.spelling.set(_as_option)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are removed
    with tempfile.TemporaryDirectory() as scratch:

        def say(kind: str, text: object) -> None:
            _messages.note(f"{kind}: {text}".replace(scratch + os.sep, ""), quiet=False)

        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = lambda message, *_, **__: say("warning", message)
        try:
            _run(given, words[1:], Path(scratch))
        except BrokenPipeError:  # the reader has all that it wants
            return 0
        except (ValueError, OSError, ImportError, MemoryError) as error:
            say("error", str(error) or "out of memory")
            return 2
        except KeyboardInterrupt:
            return 128 + signal.SIGINT
    return 0
