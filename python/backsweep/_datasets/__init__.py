"""Returns for whole tables and datasets."""

import os
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from .._extras import needs_extra
from .._messages import brief
from .._reading import decimal_mark, listed_names
from .request import Request, has_fillers, named_columns, new_names, time_unit_of


def annotate(
    source: Any,
    *,
    gamma: float,
    n: int | None = None,
    lam: float | None = None,
    advantages: bool = False,
    output: str | os.PathLike[str] | None = None,
    autoreset: str | None = None,
    decimal: str | None = None,
    into: str | Sequence[str] | None = None,
    quiet: bool = False,
    time_unit: float | str | timedelta | None = None,
    time_format: str | None = None,
    per_file: bool | None = None,
    names: Sequence[str] | None = None,
    **columns: str | Sequence[str] | None,
) -> Any:
    """Add each step's discounted return to a table or dataset, as the command does to a log.

    A row is a step, or else an episode or a fragment of one, with lists of steps. Columns are
    recognised by their usual names, and rows may come in any order that those columns explain.
    It needs the extra ``datasets``.

    Args:
        source: a pandas, Polars or pyarrow table, anything with the Arrow stream interface, a
            dict of arrays, the path of a file or folder, a list of paths, or a Ray dataset. It is
            never changed.
        gamma: the discount, in [0, 1].
        n: gives n-step returns.
        lam: gives lambda-returns, or is GAE's lambda.
        advantages: adds ``advantage`` (GAE) before ``return``. Needs ``lam`` and a value column.
        output: a path to write the result to.
        autoreset: ``"next-step"`` if the row after each episode's end is a filler, which gets 0.
        decimal: ``"point"`` or ``"comma"``, where the numbers of delimited text leave it open.
        into: another name for the new column, or two with ``advantages``.
        quiet: leaves out the notes on standard error, such as the choice of columns. Warnings stay.
        time_unit: how much of ``time`` it takes for gamma to apply once: a number, by default 1, or
            for dates a ``timedelta`` or text such as ``"30s"``, ``"5m"``, ``"12h"`` or ``"1d"``.
        time_format: a ``strptime`` format, for dates whose spelling the column leaves open.
        per_file: True if no episode spans two files, and False to confirm that they may.
        names: the columns of delimited text that has no header.
        **columns: ``reward``, ``terminated``, ``truncated``, ``done``, ``start``, ``episode``,
            ``env``, ``step``, ``value`` and ``next_value`` name a column outright, or are
            ``"none"``. ``env`` may be a pair of names. ``time`` names a column of numbers or dates
            to discount by, and ``discount`` one in [0, 1] that multiplies gamma at its row.

    Returns:
        The same kind of table with the new float64 columns, rows in their order. A path or another
        library's Arrow stream gives a ``pyarrow.Table``. A Ray dataset's rows come back in another
        order. With ``output``, None.
    """
    request = Request(
        gamma=gamma,
        n=n,
        lam=lam,
        advantages=bool(advantages),
        autoreset=has_fillers(autoreset),
        columns=named_columns(columns),
        decimal=decimal_mark(decimal),
        into=new_names(into),
        quiet=quiet,
        names=listed_names(names),
        per_file=None if per_file is None else bool(per_file),
        time_unit=time_unit_of(time_unit),
        time_format=time_format,
    )
    if not isinstance(time_format, str | None):
        raise TypeError(f'time_format is {brief(time_format)}, expected text such as "%d/%m/%Y"')
    if not isinstance(output, str | os.PathLike | None):
        raise TypeError(f"output is {brief(output)}, expected a path")
    with needs_extra("datasets", "pyarrow", user="annotate"):
        from . import frames
    paths = list(source) if isinstance(source, list | tuple) else [source]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        from . import files, folders

        return files.annotate_source(folders.Source.of(paths), request, output)
    if names is not None or per_file:
        raise ValueError(
            f"{'per_file' if per_file else 'names'} is for files, and source is no path"
        )
    if any(kind.__module__.startswith("ray.data") for kind in type(source).__mro__):
        if output is not None:
            raise ValueError("a Ray dataset takes no output; call write_parquet on the result")
        from . import ray_data

        return ray_data.annotate_dataset(source, request)
    from . import arrays

    if isinstance(source, Mapping) and output is None:
        return arrays.annotate_dict(source, request)
    if isinstance(source, Mapping):
        source = arrays.table_of(source, request, whole=True)
    result = frames.annotate_frame(source, request)
    if output is None:
        return result
    from . import files

    files.write_table(frames.to_arrow(result), output)
    return None
