"""Models from and to delimited text, which the library reads and writes."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .. import _core
from .._drafts import draft
from .._messages import Message, brief, checked, warn
from .._progress import Progress
from .._reading import as_line, decimal_mark, listed_names, require_file


def read(source: Any, decimal: str | None, names: Sequence[str] | None) -> object:
    options = decimal_mark(decimal), as_line(listed_names(names))
    if is_path := isinstance(source, str | bytes | os.PathLike):
        require_file(source, "path")
        data, name = os.fsencode(source), os.fsdecode(source)
    elif hasattr(source, "read"):
        data, name = source.read(), getattr(source, "name", "")
        data = data.encode(errors="surrogateescape") if isinstance(data, str) else bytes(data)
        name = name if name and isinstance(name, str) else "the file"
    else:
        raise TypeError(
            f"path is a {type(source).__name__}, expected a file's name or an open file"
        )
    with Progress("read_csv") as progress:
        answer = _core.read_model(data, is_path, *options, progress)
    return checked(answer, _warner(name), name)


def write(handle: object, path: Any, states: Sequence[Any], actions: Sequence[Any]) -> None:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path is a {type(path).__name__}, expected the name of a file")
    _check_texts(states, "state")
    _check_texts(actions, "action")
    with draft(Path(path)) as scratch, Progress("to_csv") as progress:
        checked(_core.write_model(handle, os.fsencode(scratch), progress), _warner(str(path)))


def places_of_columns(names: Sequence[Any]) -> dict[str, int]:
    """A table's columns are recognised as a file's are."""
    texts = [" ".join(str(name).replace("\0", " ").split()) for name in names]
    if not any(texts):
        raise ValueError("rows has no columns, expected a table of a model's outcomes")
    answer = _core.model_columns(str(as_line(texts)).encode(errors="replace"))
    found = checked(answer, _warner("rows"), "rows")
    return {role: place for role, place in found.items() if place >= 0}


def _warner(name: str) -> Callable[[Message], None]:
    return lambda said: warn(f"{name}: {said.text}")


def _check_texts(labels: Sequence[Any], kind: str) -> None:
    """Python's labels may differ where their texts do not."""
    seen: dict[str, Any] = {}
    for label in () if isinstance(labels, range) else labels:
        text = str(label)
        if not text or "\0" in text:
            raise ValueError(f"the {kind} {brief(label)} cannot be a label in a file; rename it")
        if seen.setdefault(text, label) is not label:
            raise ValueError(
                f"the {kind}s {brief(seen[text])} and {brief(label)} would be one in a file, where "
                "labels are text; rename one"
            )
