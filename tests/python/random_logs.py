"""Random episodes in random layouts and orders, with their true returns."""

import warnings
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa

GAMMA = 0.5
PROSE = [
    "I expect reward at step one, so the episode is done after that",
    'She said "reward,done"\nepisode,step,reward\n1,2,3',
    "reward;done\tstep | episode",
    "# not a comment",
    "=1+1",
    "Total",
    "",
]


@dataclass
class Log:
    table: pa.Table
    options: dict
    truth: np.ndarray
    is_clear: bool  # its columns leave one reading
    has_order: bool  # even if the rows come in any order


def random_log(seed):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    envs, ids = pick(1, 1, 3), pick(None, "unique", "unique", "per env", "text")
    flags = pick(None, "done", "both", "not_done", "is_first")
    step = pick(None, "own", "own", "overall")
    time, discounted = pick(None, None, "seconds", "dates"), pick(False, False, True)
    if not (ids or flags):
        step = "own"
    names_env = envs > 1 and (ids not in ("unique", "text") or pick(True, False))
    order = pick("kept", "kept", "shuffled", "reversed", "rotated") if step or time else "kept"
    if order != "kept" and step == "own" and not ids:
        order = pick("kept", "shuffled")  # the others would be logs of other episodes

    rows, clock, number = [], 0, 0
    queues = [[] for _ in range(envs)]
    for env, queue in enumerate(queues):
        for episode in range(rng.integers(6, 12)):
            length, number = rng.integers(2, 8), number + 1
            label = {"per env": episode, "text": ["NA", "None", f"e{number}"][min(number - 1, 2)]}
            members = []
            for index in range(length):
                is_last = bool(index == length - 1)
                terminated = is_last and pick(True, False)
                members.append(
                    {
                        "thought": pick(*PROSE),
                        "env": env,
                        "episode": label.get(ids, number),
                        "own": index,
                        "reward": float(rng.integers(-8, 9)),
                        "next_value": float(rng.integers(1, 5)),
                        "d": pick(1.0, 1.0, 0.5, 0.0) if discounted else 1.0,
                        "done": is_last,
                        "not_done": not is_last,
                        "terminated": terminated,
                        "truncated": is_last and not terminated,
                        "is_first": index == 0,
                    }
                )
            queue.append(members)
    episodes = [members for queue in queues for members in queue]
    waiting = [[row for members in queue for row in members] for queue in queues]
    while waiting := [each for each in waiting if each]:
        row, clock = pick(*waiting).pop(0), clock + int(rng.integers(1, 3))
        row |= {"overall": len(rows), "seconds": clock}
        row["dates"] = (datetime(2026, 1, 13) + timedelta(days=clock)).strftime("%d/%m/%Y %H:%M")
        rows.append(row)

    has_values = flags != "is_first" and pick(True, False)
    for members in episodes:
        last = members[-1]
        ended = last["terminated"] if flags == "both" else flags is not None
        later, then = last["next_value"] if has_values and not ended else 0.0, None
        for row in reversed(members):
            wait = then - row["seconds"] if time and then else 1
            later = row["truth"] = row["reward"] + GAMMA**wait * row["d"] * later
            then = row["seconds"]

    places = np.arange(len(rows))
    orders = {
        "shuffled": rng.permutation(places),
        "reversed": places[::-1],
        "rotated": np.roll(places, rng.integers(1, len(rows))),
    }
    rows = [rows[place] for place in orders.get(order, places)]
    chosen = [
        "thought",
        "reward",
        *{None: [], "both": ["terminated", "truncated"]}.get(flags, [flags]),
    ]
    chosen += ["episode"] * bool(ids) + ["env"] * names_env + ["next_value"] * has_values
    chosen += [name for name in (step, time, discounted and "d") if name]
    table = pa.Table.from_pylist(rows).select(rng.permutation(chosen).tolist())
    table = table.rename_columns(["step" if name == step else name for name in table.column_names])

    options = {"gamma": GAMMA} | ({"time": time} if time else {})
    options |= {"time_unit": "1d"} if time == "dates" else {}
    options |= {"discount": "d"} if discounted else {}
    is_apart = envs == 1 or names_env
    has_order = bool(step or time) and (bool(ids) or step != "own")
    is_clear = has_order or (order == "kept" and is_apart)
    return Log(table, options, np.array([row["truth"] for row in rows]), is_clear, has_order)


def kind_of(text):
    """A message without its counts and places, and with no spelling of options."""
    return "".join(filter(str.isalpha, text.replace("times", "time")))[:24]


def outcome(compute):
    """The returns, or None after an error, and the kinds of warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            returns = np.asarray(compute())
        except ValueError:
            return None, set()
    return returns, {kind_of(str(each.message)) for each in caught}
