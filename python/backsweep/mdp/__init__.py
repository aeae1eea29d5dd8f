"""Values of finite Markov decision processes.

A return belongs to one run, and a value is the average over runs. Given a :class:`Model`,
:func:`evaluate` and :func:`solve` find values with a proven error, :func:`check` tests claimed
ones, and :func:`simulate` averages runs. :func:`learn` needs only logged steps.
:func:`average`, :func:`stationary` and :func:`occupancy` describe the long run.

Arrays over states and actions are in the order of ``model.states`` and ``model.actions``.
"""

from ._longrun import Average, average, occupancy, stationary
from ._model import Model
from ._planning import Check, Evaluation, Solution, check, evaluate, solve
from ._sampling import Estimate, Simulation, learn, simulate

__all__ = [
    "Average",
    "Check",
    "Estimate",
    "Evaluation",
    "Model",
    "Simulation",
    "Solution",
    "average",
    "check",
    "evaluate",
    "learn",
    "occupancy",
    "simulate",
    "solve",
    "stationary",
]
