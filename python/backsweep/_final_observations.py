"""Finds the final observations in a vector environment's ``info``, and puts them in a batch."""

from collections.abc import Mapping, Sequence
from typing import Any

from ._frameworks.rollouts import as_array, beside, library_of

# Those of Gymnasium 1, of Gymnasium 0.29, and of Stable-Baselines3.
FINAL_KEYS = ("final_obs", "final_observation", "terminal_observation")


def finals_in(info: Any, observations: Any, space: Any) -> dict[int, Any]:
    found: dict[int, Any] = {}
    for key in reversed(FINAL_KEYS):
        if not isinstance(info, Mapping):  # from Stable-Baselines3, or the wrapper DictInfoToList
            finals: Any = [each.get(key) for each in info]
        elif (finals := info.get(key)) is None:
            continue
        elif _is_batch_of_parts(finals, observations, space):
            finals = _rows_of(finals, space)
        if all(final is None for final in finals):
            continue
        if len(finals) != (count := len(_rows_of(observations, space))):
            raise ValueError(
                f"info has {key} for {len(finals)} environments, expected an entry for each of "
                f"the {count} observations"
            )
        present = info.get(f"_{key}") if isinstance(info, Mapping) else None
        pairs = zip(finals, [True] * count if present is None else present, strict=True)
        found |= {
            env: each for env, (each, there) in enumerate(pairs) if there and each is not None
        }
    return found


def _has_parts(batch: Any, space: Any) -> bool:
    """Text, graphs and the like are batched as a tuple too, but with one to an environment."""
    is_tuple = isinstance(batch, tuple) and (space is None or isinstance(space, Sequence))
    return is_tuple or isinstance(batch, Mapping)


def _is_batch_of_parts(finals: Any, observations: Any, space: Any) -> bool:
    """Simulators on a GPU batch them like the observations. Gymnasium lists them by environment."""
    if isinstance(finals, tuple) and isinstance(observations, tuple):
        return _has_parts(observations, space) and not all(
            each is None or isinstance(each, tuple) for each in finals
        )
    return isinstance(finals, Mapping)


def _part_of(space: Any, key: Any) -> Any:
    if isinstance(space, Mapping):
        return space.get(key)  # Gymnasium adds a mask for each key of a dict in `info`
    return space[key] if isinstance(space, Sequence) else None


def _rows_of(batch: Any, space: Any) -> Any:
    """A batch of observations, with an entry for each environment. A tuple's parts get numbers."""
    if not _has_parts(batch, space):
        return batch
    keys = list(batch) if isinstance(batch, Mapping) else range(len(batch))
    parts = [_rows_of(batch[key], _part_of(space, key)) for key in keys]
    return [dict(zip(keys, row, strict=True)) for row in zip(*parts, strict=True)]


def with_rows(batch: Any, rows: dict[int, Any], space: Any) -> Any:
    """A copy of a batch of observations, with those of some environments replaced."""

    def part(key: Any) -> Any:
        inner = {env: row[key] for env, row in rows.items()}
        return with_rows(batch[key], inner, _part_of(space, key))

    if isinstance(batch, Mapping):
        return {key: part(key) for key in batch}
    if _has_parts(batch, space):
        return tuple(map(part, range(len(batch))))
    if isinstance(batch, tuple):
        return tuple(rows.get(env, row) for env, row in enumerate(batch))
    batch = as_array(batch)
    return library_of(batch).stack(
        [beside(batch, rows.get(env, row), batch.dtype) for env, row in enumerate(batch)]
    )
