"""Storm's sound mode, whose default error is 1e-6 of each value."""

import numpy as np
import stormpy
from scipy import sparse

from harness.contender import Contender
from models import Pairs


def solve(pairs: Pairs) -> Contender:
    """Asks for a probability where the rewards are one, since Storm's graph search is then at its
    best, and otherwise for the total reward. Rewards must be of one sign."""
    count = pairs.transitions.shape[1]
    ends = np.bincount(pairs.states, minlength=count) == 0
    sizes = np.abs(pairs.rewards)
    ending = pairs.transitions @ ends.astype(float)
    is_probability = bool(np.all(sizes <= ending))
    # Every end becomes one of two new states: the goal, and failure.
    to_goal = sizes if is_probability else ending
    rows = sparse.hstack(
        [pairs.transitions.multiply(~ends), np.column_stack([to_goal, ending - to_goal])]
    )
    absorbing = np.flatnonzero(np.append(ends, [True, True]))
    owners = np.append(pairs.states, absorbing)
    targets = np.where(absorbing > count, count + 1, count)
    if is_probability:
        targets[:-2] = count + 1
    loops = sparse.identity(count + 2, format="csr")[targets]
    order = np.argsort(owners, kind="stable")
    rewards = None if is_probability else np.append(sizes, np.zeros(len(absorbing)))[order]
    model = _model(sparse.vstack([rows, loops], "csr")[order], owners[order], rewards)

    sign = -1 if pairs.rewards.min() < 0 else 1
    operator = ("P" if is_probability else "R") + ("max" if sign > 0 else "min")
    query = stormpy.parse_property(f'{operator}=? [F "goal"]')
    sound = stormpy.environments.sound()
    return Contender(
        "Storm",
        lambda: stormpy.model_checking(model, query, environment=sound),
        answer=lambda result: [sign * np.array([result.get_value(s) for s in range(count)])],
        tolerance=2e-6,
    )


def _model(rows: sparse.csr_matrix, owners: np.ndarray, rewards: np.ndarray | None) -> object:
    rows.eliminate_zeros()
    rows.sort_indices()
    entries, count = rows.tocoo(), rows.shape[1]
    is_mdp = len(owners) > count
    starts = np.flatnonzero(np.diff(owners, prepend=-1)).tolist() if is_mdp else []
    builder = stormpy.datastructures.SparseMatrixBuilder[float](
        *rows.shape, rows.nnz, has_custom_row_grouping=is_mdp, row_groups=len(starts)
    )
    builder.add_next_values(*(a.tolist() for a in (entries.row, entries.col, entries.data)), starts)
    labeling = stormpy.models.StateLabeling(count)
    for label, state in {"init": 0, "goal": count - 2}.items():
        labeling.add_label(label)
        labeling.add_label_to_state(label, state)
    named = {}
    if rewards is not None:
        named["reward"] = stormpy.models.SparseRewardModel[float](None, rewards.tolist())
    components = stormpy.models.SparseModelComponents[float](builder.build(), labeling, named)
    return (stormpy.models.SparseMdp if is_mdp else stormpy.models.SparseDtmc)[float](components)
