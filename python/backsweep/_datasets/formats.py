"""What a file is: by its contents when it is read, and by its name when it is written."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from typing import IO, Any, Literal

import pyarrow as pa


class Format(Enum):
    PARQUET = "Parquet"
    HDF5 = "HDF5"
    JSON = "JSON Lines"
    DELIMITED = "delimited text"


BINARY = (Format.PARQUET, Format.HDF5)
SUFFIXES = {
    ".parquet": Format.PARQUET,
    ".pq": Format.PARQUET,
    ".hdf5": Format.HDF5,
    ".h5": Format.HDF5,
    ".jsonl": Format.JSON,
    ".ndjson": Format.JSON,
    ".json": Format.JSON,
    ".csv": Format.DELIMITED,
    ".tsv": Format.DELIMITED,
}
_COMPRESSED_STARTS = {
    ".gz": b"\x1f\x8b",
    ".zst": b"\x28\xb5\x2f\xfd",
    ".bz2": b"BZh",
    ".xz": b"\xfd7zXZ",
    ".lz4": b"\x04\x22\x4d\x18",
}
# Comments and fences are no JSON, but its reader is the one to say so.
_JSON_START = re.compile(r'\s*(?:(?:#|//|```).*\n)*+\s*\[?\s*\{\s*["}]')
_HEAD_BYTES = 4096


def plain_suffix(path: Path) -> str:
    """``.csv`` for ``log.csv.gz``."""
    return (path.with_suffix("") if names_compression(path) else path).suffix.lower()


def names_compression(path: Path) -> bool:
    return path.suffix.lower() in _COMPRESSED_STARTS


def compression_of(path: Path) -> str | None:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    return next(
        (name for name, start in _COMPRESSED_STARTS.items() if head.startswith(start)), None
    )


def _open(path: Path, compression: str | None, mode: Literal["rb", "wb"]) -> Any:
    match compression:
        case None:
            return path.open(mode)
        case ".gz":
            return gzip.GzipFile(path, mode, compresslevel=6)
        case ".bz2":
            return bz2.open(path, mode)
        case ".xz":
            return lzma.open(path, mode)
    codec = "zstd" if compression == ".zst" else "lz4"
    if mode == "wb":
        return pa.CompressedOutputStream(path.open(mode), codec)
    return io.BufferedReader(pa.CompressedInputStream(path.open(mode), codec))


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The file's bytes, decompressed."""
    with _open(path, compression_of(path), "rb") as stream:
        yield stream


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """As UTF-8, or as the UTF-16 that PowerShell's redirection writes."""
    with open_bytes(path) as stream:
        encoding = _encoding_of(stream.read(2))
    with open_bytes(path) as stream:
        yield io.TextIOWrapper(stream, encoding, newline="")


def _encoding_of(head: bytes) -> str:
    return "utf-16" if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def format_of(path: Path) -> Format:
    """Anything else counts as delimited text, whose reader says what it is instead."""
    with reading(path), open_bytes(path) as stream:
        head = stream.read(_HEAD_BYTES)
    if head.startswith(b"PAR1"):
        return Format.PARQUET
    # An HDF5 file may open with a block of its user's.
    if any(head.startswith(b"\x89HDF\r\n", start) for start in (0, 512, 1024, 2048)):
        return Format.HDF5
    if _JSON_START.match(head.decode(_encoding_of(head), "replace")):
        return Format.JSON
    return Format.DELIMITED


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Names the file in what its library says about damage."""
    damage = (OSError, EOFError, UnicodeError, pa.ArrowInvalid, lzma.LZMAError, zlib.error)
    try:
        yield
    except damage as error:
        if getattr(error, "errno", None):
            raise
        raise ValueError(f"{path}: cannot read it: {error}") from error


@contextmanager
def compressing(path: Path) -> Iterator[Path]:
    """A path to write plain bytes to. They end up in `path`, compressed if its name says so."""
    if not names_compression(path):
        yield path
        return
    plain = path.with_name(f".plain-{path.stem}")
    yield plain
    with plain.open("rb") as source, _open(path, path.suffix.lower(), "wb") as target:
        shutil.copyfileobj(source, target)
    plain.unlink()
