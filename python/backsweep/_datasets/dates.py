"""Dates in text, read by pyarrow. A spelling counts only if it fits every cell of the column."""

import re
import zlib
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import _core
from .._messages import InputError, option
from .cells import Cells, decoded, is_text, value_type
from .columns import Column
from .request import Request

# By spelling, a checksum of the times that it gives.
Readings = Mapping[str, int]

_ISO = "%Y-%m-%d"
_DAYS = [_ISO, "%Y/%m/%d", "%Y.%m.%d"] + [
    mark.join([*order, year])
    for order in (("%d", "%m"), ("%m", "%d"))
    for mark in "/.-"
    for year in ("%Y", "%y")
]
# A spreadsheet leaves out the time at midnight, so these may be mixed.
_TIMES = [
    joint + time
    for joint in (" ", ", ", "T")
    for time in ("%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H:%M:%S UTC")
]
_FRACTION = r"(?P<seconds>:\d\d:\d\d)[.,](?P<digits>\d+)"
_TYPE = pa.timestamp("us")


def may_hold_dates(kind: pa.DataType, column: Column, request: Request) -> bool:
    kind = value_type(kind)
    is_spelt = is_text(kind) or (request.time_format and pa.types.is_integer(kind))
    return bool(column.content == "positions" and not column.guessed and is_spelt)


def hold_dates(cells: pa.ChunkedArray, role: str, column: Column, request: Request) -> bool:
    """By the first cell. Numbers such as 20260220 are dates only if a format says so."""
    if not len(cells) or not may_hold_dates(cells.type, column, request):
        return False
    if column.name in request.spellings:
        return True
    if request.time_format and (role == "time" or "time" not in request.columns):
        return True
    first = _texts(cells[:1])
    if first.null_count or _core.is_number(first[0].as_py()):
        return False
    return any(not _read(first, each).null_count for each in _spellings(request))


def readings_of(cells: Cells, request: Request) -> Readings:
    texts = _texts(cells.column)
    readings, furthest = {}, 0
    for spelling in _spellings(request):
        if _read(texts[:1], spelling).null_count:
            continue
        times = _read(texts, spelling)
        if times.null_count:
            furthest = max(furthest, pc.index(times.is_null(), True).as_py())
        else:
            if not request.time_format and spelling.endswith("%y"):
                _refuse_year_first(cells.name, texts, times, spelling)
            readings[spelling] = zlib.crc32(times.to_numpy().tobytes())
    if not readings and request.time_format:
        cells.blame(furthest, f"is not a date of the form {request.time_format}")
    if not readings:
        cells.blame(furthest, "is not a date, spelt like those before it")
    return readings


def _refuse_year_first(name: str, texts: pa.Array, times: pa.Array, spelling: str) -> None:
    """26-03-13 and 26-03-15 are more likely two days apart than two years."""
    other = spelling[2].join(["%y", "%m", "%d"])
    its_times = _read(texts, other)
    if not its_times.null_count and np.ptp(its_times.to_numpy()) < np.ptp(times.to_numpy()):
        choices = " or ".join(option("time_format", each) for each in (spelling, other))
        raise InputError(
            f"the dates in the column {name!r} may have the year first; pass {choices}"
        )


def choose(name: str, parts: Iterable[Readings], request: Request) -> str:
    """The one spelling that all the parts of a column leave."""
    sums: dict[str, tuple[int, ...]] = dict.fromkeys(_spellings(request), ())
    for readings in parts:
        sums = {each: (*known, readings[each]) for each, known in sums.items() if each in readings}
    if not sums:
        raise InputError(f"the dates in the column {name!r} are not all spelt alike")
    if len(set(sums.values())) > 1:
        choices = " or ".join(option("time_format", each) for each in sums)
        raise InputError(
            f"the dates in the column {name!r} may have the day or the month first; pass {choices}"
        )
    return next(iter(sums))


def as_times(cells: Cells, request: Request) -> pa.ChunkedArray:
    spelling = request.spellings.get(cells.name) or choose(
        cells.name, [readings_of(cells, request)], request
    )
    return pa.chunked_array([_read(_texts(cells.column), spelling)])


def _spellings(request: Request) -> list[str]:
    if not request.time_format:
        return _DAYS
    # Arrow takes weeks and the names of zones, and then drops them.
    if unread := re.search("%[^YymdeHIMSpfzbBaATFRD%]", request.time_format.replace("%%", "")):
        raise InputError(
            f"{unread[0]} in a format of dates is not supported; convert that column first"
        )
    return [request.time_format]


def _texts(column: pa.ChunkedArray) -> pa.Array:
    """Bytes that are not UTF-8 are no date, so nothing is lost by not checking them."""
    options = pc.CastOptions(pa.large_string(), allow_invalid_utf8=True)
    chunks = [pc.cast(decoded(chunk), options=options) for chunk in column.chunks]
    texts = pc.ascii_trim_whitespace(pa.concat_arrays(chunks))
    return pc.if_else(pc.string_is_ascii(texts), texts, None)


def _read(texts: pa.Array, spelling: str) -> pa.Array:
    """Null where a cell does not fit."""
    if spelling == _ISO and (times := _read_iso(texts)) is not None:
        return times
    times = _read_format(texts, spelling)
    if spelling == _ISO and not times[0].is_valid and _read_iso(texts[:1]) is not None:
        good = bisect_left(range(len(texts)), True, key=lambda n: _read_iso(texts[: n + 1]) is None)
        return pa.concat_arrays([_read_iso(texts[:good]), pa.nulls(len(texts) - good, _TYPE)])
    return times


def _read_iso(texts: pa.Array) -> pa.Array | None:
    for kind in (pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in (None, "UTC")):
        with suppress(pa.ArrowInvalid):
            texts[:1].cast(kind)  # a cast fails only after all its cells
            return texts.cast(kind).cast(_TYPE, safe=False)
    return None


def _read_format(texts: pa.Array, spelling: str) -> pa.Array:
    # Arrow's strptime has no fractions of a second.
    fraction = _FRACTION.replace(r":\d\d:", ":") if "%f" in spelling else _FRACTION
    digits = pc.struct_field(pc.extract_regex(texts, fraction), "digits").fill_null("")
    fractions = pc.utf8_slice_codeunits(pc.utf8_rpad(digits, 6, "0"), 0, 6).cast(pa.int64())
    texts = pc.replace_substring_regex(texts, fraction, r"\1")
    spelling = spelling.replace(".%f", "").replace(",%f", "")
    times = pa.nulls(len(texts), _TYPE)
    for time in ["", *_TIMES]:
        if times.null_count > texts.null_count:
            times = pc.coalesce(
                times, _strptime(pc.if_else(times.is_null(), texts, None), spelling + time)
            )
    return pc.add(times, fractions.cast(pa.duration("us")))


def _strptime(texts: pa.Array, spelling: str) -> pa.Array:
    times = pc.strptime(texts, spelling, "us", error_is_null=True).cast(_TYPE)
    if times.null_count == len(times):
        return times
    # It takes 26 for a year of four digits, and lets 31 February run on into March. With the month
    # read as minutes, the day is one of January's, and stays as it was written.
    as_written = pc.strptime(texts, spelling.replace("%m", "%M"), "us", error_is_null=True)
    is_real = pc.or_(pc.equal(pc.day(times), pc.day(as_written)), "%z" in spelling)
    return pc.if_else(pc.and_(is_real, pc.greater(pc.year(times), 999)), times, None)
