"""Logs to scatter over blocks, and the check that the parts add up to one process's result."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import backsweep

BLOCKS = 6


def renamed(table, names):
    """pyarrow 16 takes no mapping."""
    return table.rename_columns([names.get(name, name) for name in table.column_names])


def make_log(rng, episodes=300, envs=3):
    """Episodes that end in every way. Each env uses the same ids, which a float would merge."""
    lengths = rng.integers(1, 40, episodes)
    episode = np.repeat(np.arange(episodes), lengths)
    rows = np.arange(len(episode))
    step = rows - (np.cumsum(lengths) - lengths)[episode]
    ending = np.where(step == lengths[episode] - 1, rng.integers(0, 3, episodes)[episode], 0)
    return pa.table(
        {
            "row": rows,
            "env_id": episode % envs,
            "episode": 2**62 + episode // envs,
            "step": step,
            "reward": rng.normal(size=len(rows)),
            "value": rng.normal(size=len(rows)),
            "next_value": rng.normal(size=len(rows)),
            "terminated": ending == 1,
            "truncated": ending == 2,
        }
    )


def replaced(table, **columns):
    for name, column in columns.items():
        table = table.set_column(table.column_names.index(name), name, pa.array(column))
    return table


def shuffled_blocks(table, rng):
    return [table.take(rows) for rows in np.array_split(rng.permutation(len(table)), BLOCKS)]


def vector_log(rng, envs=5, steps=200):
    count = envs * steps
    return pa.table(
        {
            "row": np.arange(count),
            "env_id": np.tile(np.arange(envs), steps),
            "step": np.repeat(np.arange(steps), envs),
            "reward": rng.normal(size=count),
            "value": rng.normal(size=count),
            "truncated": rng.random(count) < 0.1,
        }
    )


def with_episode_ids(table, starts, envs=5):
    """The ids fall, so that sorting by them would turn time round."""
    ids = -np.cumsum(starts.reshape(-1, envs), axis=0)
    return table.append_column("episode", pa.array(ids.ravel()))


def fragments(table, size):
    """A row for every `size` steps of an episode, with lists."""
    table = table.append_column("part", pc.divide(table["step"], size))
    lists = ["step", "reward", "terminated", "truncated"]
    rows = table.group_by(["env_id", "episode", "part"], use_threads=False).aggregate(
        [("row", "min"), *((name, "list") for name in lists)]
    )
    names = {f"{name}_list": name for name in lists} | {"row_min": "row"}
    return renamed(rows, names).drop_columns("part").sort_by("row")


def assert_annotated(found, table, **options):
    expected, found = backsweep.annotate(table, **options), found.sort_by("row")
    assert found.column_names == expected.column_names
    for name in expected.column_names:
        if name in table.column_names:
            assert found[name].equals(expected[name]), name
            continue
        assert found[name].type == expected[name].type
        columns = found[name], expected[name]
        if hasattr(found[name].type, "value_type"):
            assert pc.list_value_length(columns[0]).equals(pc.list_value_length(columns[1]))
            columns = map(pc.list_flatten, columns)
        np.testing.assert_allclose(*columns, rtol=0, atol=1e-11)
