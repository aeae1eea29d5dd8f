"""Which files of a folder hold its steps, and what the folder says about them."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from .formats import BINARY, SUFFIXES, Format, format_of, plain_suffix

_LEROBOT_INFO = Path("meta", "info.json")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def natural_key(name: str) -> list[str | int]:
    """Puts episode_2 before episode_10."""
    return [int(piece) if i % 2 else piece for i, piece in enumerate(re.split("([0-9]+)", name))]


def files_in(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """In natural order and through links, without hidden files and folders such as .git."""
    if folder.resolve() in above:
        return
    for name in sorted(os.listdir(folder), key=lambda name: (natural_key(name), name)):
        path = folder / name
        if name.startswith("."):
            continue
        if path.is_dir():
            yield from files_in(path, above | {folder.resolve()})
        elif path.is_file() or not path.exists():  # a broken link must not pass unnoticed
            yield path


def find_data(folder: Path) -> tuple[Format, list[Path], list[Path]]:
    """The format, its files, and those in other formats that might have held steps."""
    everything = list(files_in(folder))
    metas = {path.parent for path in everything if _is_lerobot_info(path)}
    found: dict[Format, list[Path]] = {}
    for path in everything:
        names = path.relative_to(folder).parts
        # Spark and Hadoop keep their own files under such names as _SUCCESS and _temporary.
        if any(name.startswith("_") and "=" not in name for name in names):
            continue
        if metas.intersection(path.parents) or _is_minari_metadata(path):
            continue
        kind, named = format_of(path), SUFFIXES.get(plain_suffix(path))
        if kind is not Format.DELIMITED:
            found.setdefault(kind, []).append(path)
        elif named and (named in BINARY or _has_bytes(path)):
            found.setdefault(named, []).append(path)  # if it is damaged, its reader says so
    if not found:
        raise ValueError(f"{folder}: it holds no Parquet, HDF5, JSON Lines, .csv or .tsv file")
    kind = max(
        found,
        key=lambda kind: (
            kind in BINARY,
            sum(path.stat().st_size for path in found[kind]),
        ),
    )
    data = found.pop(kind)
    return kind, data, [path for paths in found.values() for path in paths]


def _has_bytes(path: Path) -> bool:
    return path.stat().st_size > 0


def _is_lerobot_info(path: Path) -> bool:
    return path.parts[-2:] == _LEROBOT_INFO.parts


def _is_minari_metadata(path: Path) -> bool:
    if path.name != "metadata.json":
        return False
    # Those layouts pad each episode with a row that would pass for the next one's first step.
    if re.search(rb'"data_format":\s*"(arrow|parquet)"', path.read_bytes()):
        raise ValueError(f"{path}: of Minari's formats, only data_format='hdf5' can be read")
    return path.with_name("main_data.hdf5").exists()


def partitions(folder: Path, paths: Sequence[Path]) -> dict[str, pa.Array]:
    """The columns that folders named KEY=VALUE stand for, with a row for each file."""
    rows = [
        {
            unquote(key): None if value == _HIVE_NULL else unquote(value)
            for key, equals, value in (
                n.partition("=") for n in path.relative_to(folder).parts[:-1]
            )
            if key and equals
        }
        for path in paths
    ]
    keys = dict.fromkeys(key for row in rows for key in row)
    return {key: _typed(pa.array([row.get(key) for row in rows], pa.string())) for key in keys}


def _typed(labels: pa.Array) -> pa.Array:
    """Integers if they spell the same, so that 007 stays text."""
    try:
        numbers = labels.cast(pa.int64())
    except pa.ArrowInvalid:
        return labels
    return numbers if numbers.cast(pa.string()).equals(labels) else labels


def declare_columns(copy: Path, names: Sequence[str]) -> None:
    """LeRobot loads its files by the features in meta/info.json, so the new ones go there."""
    for path in filter(_is_lerobot_info, files_in(copy)):
        info = json.loads(path.read_bytes())
        if isinstance(info, dict) and isinstance(info.get("features"), dict):
            for name in names:
                info["features"][name] = {"dtype": "float64", "shape": [1], "names": None}
            path.write_text(json.dumps(info, indent=4) + "\n", encoding="utf-8")
