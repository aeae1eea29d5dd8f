"""Draws the pictures of the manual: python examples/pictures.py [FOLDER]

Needs Matplotlib and Gymnasium.
"""

import sys
from pathlib import Path

import gymnasium
import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes

import backsweep
from backsweep import mdp, plot

EXAMPLES = Path(__file__).parent
# The first five episodes. A time limit of 25 steps cut off the first and the last.
LOG = np.genfromtxt(EXAMPLES / "cartpole.csv", delimiter=",", names=True, dtype=None)[:97]


def returns() -> Axes:
    ends = {"terminated": LOG["terminated"], "truncated": LOG["truncated"]}
    return plot.returns(LOG["reward"], gamma=0.9, truncated_values=8, **ends)


def audit() -> Axes:
    rewards, terminated, truncated = LOG["reward"], LOG["terminated"], LOG["truncated"]
    # A stand-in for a critic: the further the pole leans, the less is to come.
    values = 20 - 80 * abs(LOG["theta"])
    final_values = 20 - 80 * abs(LOG["theta"] + 0.02 * LOG["theta_dot"])

    advantages, advantage, next_value = np.zeros(len(rewards)), 0, 0
    for t in reversed(range(len(rewards))):
        goes_on = not (terminated[t] or truncated[t])  # the mistake
        error = rewards[t] + 0.99 * next_value * goes_on - values[t]
        advantages[t] = advantage = error + 0.99 * 0.95 * goes_on * advantage
        next_value = values[t]

    call = {"gamma": 0.99, "lam": 0.95, "terminated": terminated, "truncated": truncated}
    call |= {"truncated_values": final_values, "bootstrap": 0}
    print(backsweep.audit("gae", advantages, rewards, values, **call))
    return plot.audit("gae", advantages, rewards, values, **call)


def grid() -> Axes:
    model = mdp.Model.from_gymnasium(gymnasium.make("CliffWalking-v1"))
    return plot.grid(mdp.solve(model, gamma=0.99))


def spread() -> Axes:
    lake = mdp.Model.read_csv(EXAMPLES / "lake.csv")
    best = mdp.solve(lake, gamma=0.9)
    return plot.spread(mdp.simulate(lake, best, gamma=0.9, runs=2000, seed=1), best)


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for draw in (returns, audit, grid, spread):
        draw()
        pyplot.savefig(folder / f"{draw.__name__}.png", dpi=100, metadata={"Software": None})
        pyplot.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else EXAMPLES.parent / "docs" / "pictures")
