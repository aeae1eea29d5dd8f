"""A Ray dataset: rows that belong together are sent to one worker, which annotates them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import pyarrow as pa
import ray.data
from ray.data.context import ShuffleStrategy
from ray.exceptions import UserCodeException

from . import dates
from .grouping import Grouping, is_blank
from .request import Request

_GROUP = "__backsweep_group"
# Ray hashes groups to partitions, which come out uneven unless each gets several.
_GROUPS_PER_PARTITION = 8
_WHOLE_BLOCKS = {"batch_size": None, "batch_format": "pyarrow"}


def annotate_dataset(dataset: ray.data.Dataset, request: Request) -> ray.data.Dataset:
    schema = _arrow_schema(dataset)
    if schema is None:  # no rows, so Ray knows no columns
        return dataset
    grouping = Grouping.choose(schema, request, partial(_is_blank, dataset))
    grouping = _with_dates_settled(dataset, grouping, schema)
    if not grouping.keys:
        return dataset.map_batches(annotate_group, fn_args=[grouping], **_WHOLE_BLOCKS)

    # Ray's shuffle fails on blocks without columns, which a map makes of empty ones. They can be
    # left out only once they exist. The driver holds references to the rest, not their rows.
    bundles = dataset.materialize().iter_internal_ref_bundles()
    blocks = [each.ref for bundle in bundles for each in bundle.blocks if each.metadata.num_rows]
    if not blocks:
        return ray.data.from_arrow(grouping.annotate(schema.empty_table()))
    filled = ray.data.from_arrow_refs(blocks)
    # This context is the new dataset's own. SHUFFLE_V2 runs on tasks, which Ray repeats when a
    # worker dies. HASH_SHUFFLE keeps rows in actors, which take them along.
    vars(filled.context).update(vars(dataset.context.copy()))
    filled.context.shuffle_strategy = ShuffleStrategy.SHUFFLE_V2

    groups = len(blocks) * _GROUPS_PER_PARTITION
    return (
        filled.map_batches(_label_groups, fn_args=[grouping, groups], **_WHOLE_BLOCKS)
        .groupby(_GROUP, num_partitions=len(blocks))
        .map_groups(annotate_group, fn_args=[grouping], batch_format="pyarrow")
    )


def _arrow_schema(dataset: ray.data.Dataset) -> pa.Schema | None:
    schema = dataset.schema()
    if schema is not None and not isinstance(schema.base_schema, pa.Schema):
        # pandas has one type for text and lists, so a worker converts a row.
        schema = dataset.limit(1).map_batches(lambda table: table, **_WHOLE_BLOCKS).schema()
    return schema.base_schema if schema is not None and schema.names else None


def _with_dates_settled(
    dataset: ray.data.Dataset, grouping: Grouping, schema: pa.Schema
) -> Grouping:
    """By the whole column, so that every worker reads them alike."""
    request, spellings = grouping.request, {}
    for role, column in grouping.roles.items():
        if dates.may_hold_dates(
            grouping.cells(schema.empty_table(), column.name).column.type, column, request
        ):
            found = dataset.map_batches(_readings, fn_args=[grouping, role], **_WHOLE_BLOCKS)
            if readings := [json.loads(row["readings"]) for row in found.take_all()]:
                spellings[column.name] = dates.choose(column.name, readings, request)
    return replace(grouping, request=replace(request, spellings=spellings))


def _readings(block: pa.Table, grouping: Grouping, role: str) -> Iterator[pa.Table]:
    column, request = grouping.roles[role], grouping.request
    if not len(block):
        return
    cells = grouping.cells(block, column.name)
    if dates.hold_dates(cells.column, role, column, request):
        with _blaming_the_data():
            readings = dates.readings_of(cells, request)
        yield pa.table({"readings": [json.dumps(readings)]})


def _is_blank(dataset: ray.data.Dataset, name: str) -> bool:
    """The workers stop at the first block with an id."""
    signs = dataset.map_batches(_sign_of_ids, fn_args=[name], **_WHOLE_BLOCKS)
    return signs.limit(1).count() == 0 and bool(dataset.limit(1).count())


def _sign_of_ids(block: pa.Table, name: str) -> pa.Table:
    count = 1 if len(block) and not is_blank(block[name]) else 0
    return pa.table({"has_ids": [True]})[:count]


class BadDataError(UserCodeException, ValueError):  # type: ignore[misc]
    """Ray reports any other kind of error as a fault of its own."""


@contextmanager
def _blaming_the_data() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise BadDataError(str(error)) from None


# These two are generators because Ray hides a plain function's error behind a message of its own.
def _label_groups(block: pa.Table, grouping: Grouping, groups: int) -> Iterator[pa.Table]:
    with _blaming_the_data():
        labels = grouping.labels(block, groups)
    yield block.append_column(_GROUP, pa.array(labels))


def annotate_group(group: pa.Table, grouping: Grouping) -> Iterator[pa.Table]:
    with _blaming_the_data():
        result = grouping.annotate(group.drop_columns(_GROUP) if grouping.keys else group)
    yield result
