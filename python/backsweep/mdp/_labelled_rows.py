"""Models whose states and actions have labels of any kind: from a table, a function or a log."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from .._conversions import Floats, any_array, floats
from .._messages import brief, warn
from ._model_files import places_of_columns
from ._model_rows import Rows
from ._numbering import as_label, label_list, number_by_appearance

COLUMNS = "state", "action", "next_state", "probability", "reward", "terminated"
_A_ROW = "(state, action, next_state, probability, reward[, terminated])"
_AN_OUTCOME = "(action, next_state, probability, reward[, terminated])"

# A function whose states never end is stopped at about 3 GB, before it has taken all memory.
_MOST_STATES = 10_000_000


class Labelled(NamedTuple):
    rows: Rows
    states: tuple[Any, ...]
    actions: tuple[Any, ...] | None


def of_table(table: Any, normalize: bool) -> Labelled:
    names = _column_names(table)
    columns = _columns_of_tuples(table) if names is None else _named_columns(table, names)
    model = _numbered(columns)
    model.rows.arrays["normalize"] = normalize
    return model


def of_function(outcomes: Callable[[Any], Iterable[Any]], starts: Any) -> Labelled:
    if not callable(outcomes):
        raise TypeError(f"outcomes is {brief(outcomes)}, expected a function of a state")
    if isinstance(starts, str | bytes) or not isinstance(starts, Iterable):
        raise TypeError(f"starts is {brief(starts)}, expected a list of states, even of one")
    starts = list(dict.fromkeys(as_label(start, "starts") for start in label_list(starts)))
    if not starts:
        raise ValueError("starts is empty, expected at least one state")
    queue, reached = starts.copy(), {start: start for start in starts}
    cells: list[Any] = []
    for state in queue:
        for outcome in _call(outcomes, state):
            action, after, chance, reward, *ends = _row(outcome, 4, state)
            if chance == 0:
                after = state  # It leads nowhere, but may be all that its action has.
            elif not (ends and ends[0]):
                try:
                    after = reached[after]  # Equal states then share one object.
                except (KeyError, TypeError):
                    after = as_label(after, "next_state")
                    if after not in reached:
                        queue.append(reached.setdefault(after, after))
            cells += state, action, after, chance, reward, ends[0] if ends else False
        if len(queue) > _MOST_STATES:
            raise ValueError(
                f"more than the limit of {_MOST_STATES:,} states can be reached, such as "
                f"{brief(queue[-1])}; if they never end, give them a bound. Model.from_rows has no "
                "such limit"
            )
    return _numbered(_columns_of_cells(cells), starts)


def of_steps(states: Any, actions: Any, rewards: Any, next_states: Any, ends: Any) -> Labelled:
    pay = floats(rewards, "rewards")
    given = {"state": states, "action": actions, "next_state": next_states, "terminated": ends}
    columns = {"reward": pay.ravel(), "probability": np.ones(pay.size)}
    for name, column in given.items():
        if column is not None or name.endswith("state"):
            columns[name] = _flat(column, name + "s" * (name != "terminated"), pay.shape)
    model = _numbered(columns)
    arrays = model.rows.arrays
    arrays |= _counted(arrays) | {"normalize": True}
    if ends is not None:
        went_on_to = arrays["next_states"][arrays["terminated"] == 0]
        if unseen := np.unique(went_on_to[went_on_to > arrays["states"].max()]).tolist():
            warn(
                f"no step starts in {len(unseen)} of the states that the log goes on to, such as "
                f"{brief(model.states[unseen[0]])}, so the model takes them to be worth 0"
            )
    return model


def _call(outcomes: Callable[[Any], Iterable[Any]], state: Any) -> list[Any]:
    try:
        found = outcomes(state)
        if found is None or isinstance(found, Iterable):
            return [] if found is None else list(found)
    except Exception as error:
        if hasattr(error, "add_note"):  # from Python 3.11 on
            error.add_note(f"in outcomes({brief(state)})")
        raise
    raise TypeError(f"outcomes({brief(state)}) is {brief(found)}, expected tuples {_AN_OUTCOME}")


def _row(row: Any, width: int, place: Any) -> Any:
    """A table's row at that index, or, one cell shorter, an outcome of that state."""
    is_sequence = isinstance(row, (tuple, list)) or getattr(row, "ndim", 0) == 1
    if is_sequence and width <= len(row) <= width + 1:
        return row
    raise (ValueError if is_sequence else TypeError)(
        f"rows[{place}] is {brief(row)}, expected {_A_ROW}"
        if width == 5
        else f"outcomes({brief(place)}) yields {brief(row)}, expected {_AN_OUTCOME}"
    )


def _column_names(table: Any) -> list[Any] | None:
    """Of a dict, an Arrow table, a data frame or a record array."""
    if isinstance(table, Mapping):
        return list(table)
    for attribute in "column_names", "columns":
        if hasattr(table, attribute):
            return list(getattr(table, attribute))
    return list(getattr(getattr(table, "dtype", None), "names", None) or ()) or None


def _named_columns(table: Any, names: list[Any]) -> dict[str, Any]:
    columns = {role: table[names[place]] for role, place in places_of_columns(names).items()}
    for name, column in columns.items():
        if isinstance(column, str | bytes | Mapping) or not hasattr(column, "__len__"):
            raise TypeError(f"the column {name!r} is {brief(column)}, expected a list or an array")
        if len(column) != len(columns["state"]):
            raise ValueError(
                f"the column {name!r} has {len(column)} rows, expected {len(columns['state'])} as "
                "in 'state'"
            )
    return columns


def _columns_of_tuples(rows: Any) -> dict[str, Any]:
    if isinstance(rows, str | bytes) or not isinstance(rows, Iterable):
        raise TypeError(
            f"rows is {brief(rows)}, expected tuples {_A_ROW}, or a data frame or dict with those "
            "columns; Model.read_csv takes a file"
        )
    cells: list[Any] = []
    for index, row in enumerate(rows.tolist() if isinstance(rows, np.ndarray) else rows):
        cells.extend(_row(row, 5, index))
        if len(row) == 5:
            cells.append(False)
    return _columns_of_cells(cells)


def _columns_of_cells(cells: list[Any]) -> dict[str, Any]:
    return {name: cells[place :: len(COLUMNS)] for place, name in enumerate(COLUMNS)}


def _flat(column: Any, name: str, shape: tuple[int, ...]) -> Any:
    """In a flat list, a tuple is one label."""
    if len(shape) == 1 and isinstance(column, list | tuple):
        found: tuple[int, ...] = (len(column),)
    elif len(shape) == 1 and hasattr(column, "shape"):
        found = tuple(column.shape)
    else:
        column = np.array(column, object) if isinstance(column, list) else any_array(column, name)
        found, column = column.shape, column.ravel()
    if found != shape:
        hint = "; a label of several numbers must be a tuple" * (len(found) > len(shape))
        raise ValueError(f"{name} has the shape {found}, expected that of rewards, {shape}{hint}")
    return column


def _numbers(column: Any, name: str) -> Floats:
    numbers = floats(column, name)
    if numbers.ndim != 1:
        raise ValueError(f"{name} has the shape {numbers.shape}, expected one number for each row")
    return numbers


def _numbered(columns: dict[str, Any], starts: Sequence[Any] = ()) -> Labelled:
    """As in a file: states as they first appear in their column, and then those with no rows."""
    if not len(columns["state"]):
        raise ValueError(f"the model has no rows, expected at least one {_A_ROW}")
    pay = "cost" if "cost" in columns else "reward"
    arrays: dict[str, Any] = {
        "probabilities": _numbers(columns["probability"], "probability"),
        "rewards": _numbers(columns[pay], pay),
        "costs": pay == "cost",
    }
    if "terminated" in columns:
        arrays["terminated"] = _numbers(columns["terminated"], "terminated")
    states: dict[Any, int] = {}
    arrays["states"] = number_by_appearance(columns["state"], "state", states)
    arrays["next_states"] = number_by_appearance(
        columns["next_state"], "next_state", states, may_lack=arrays.get("terminated")
    )
    labels = tuple(chain(states, (start for start in starts if start not in states)))
    actions: dict[Any, int] = {}
    numbers = number_by_appearance(columns.get("action", [None]), "action", actions)
    if len(actions) == 1 and None in actions:
        return Labelled(Rows(arrays, len(labels)), labels, None)
    arrays["actions"] = numbers
    return Labelled(Rows(arrays, len(labels), len(actions)), labels, tuple(actions))


def _counted(steps: dict[str, Any]) -> dict[str, Any]:
    """A row for each outcome that came, with its count and its mean reward."""
    keys = [name for name in ("terminated", "next_states", "actions", "states") if name in steps]
    order = np.lexsort([steps[name] for name in keys])
    is_first = np.zeros(len(order), bool)
    for name in keys:
        column = steps[name][order]
        is_first[1:] |= column[1:] != column[:-1]
    firsts = np.flatnonzero(np.r_[True, is_first[1:]])
    counts = np.diff(firsts, append=len(order))
    rewards = steps["rewards"][order]
    # Measured from the first, so that equal rewards keep their exact value.
    origins = np.nan_to_num(rewards[firsts], posinf=0, neginf=0)
    means = origins + np.add.reduceat(rewards - np.repeat(origins, counts), firsts) / counts
    rows = {name: steps[name][order[firsts]] for name in keys}
    return rows | {"probabilities": counts, "rewards": means}
