"""Returns and advantages for reinforcement learning.

- Over time: ``returns``, ``gae``, ``lambda_returns``, ``td_targets``, ``nstep_returns``,
  ``vtrace``, ``retrace``, ``episode_returns`` and ``scan``.
- For replay buffers: ``nstep_transitions`` and ``q_targets``.
- For language models: ``add_scores``, ``group_advantages`` and ``whiten``.
- For turns and whole sequences: ``turn_ends``, ``totals`` and ``spread``.
- For distributional critics: ``two_hot`` and ``categorical_targets``.
- For running and distributed statistics: ``moments``, ``merge_moments`` and ``RewardScaler``.
- ``audit`` and ``probe`` say what is wrong with your own result or function, and
  ``testing.assert_correct`` does so in a test.
- ``annotate`` adds returns to a table, a file or a dataset.
- ``mdp`` checks, evaluates, solves and simulates models.
- ``plot``, ``gymnasium``, ``sb3`` and ``verl`` load when they are first used.

Index ``t`` is one call of ``env.step``: ``rewards[t]`` is R(t+1), ``values[t]`` is V(S(t)), and
``terminated[t]`` and ``truncated[t]`` are what that call returned.
"""

import importlib as _importlib
import sys as _sys
import typing as _typing

from . import _help, mdp, testing
from ._audit import audit, probe
from ._audit.report import Finding, Formula, Report
from ._config import get_num_threads, set_num_threads, show_config
from ._core import version as __version__
from ._datasets import annotate
from ._estimators.distributions import categorical_targets, two_hot
from ._estimators.nstep import nstep_returns, nstep_transitions
from ._estimators.off_policy import q_targets, retrace, vtrace
from ._estimators.on_policy import gae, lambda_returns, td_targets
from ._estimators.returns import episode_returns, returns, scan
from ._estimators.scores import add_scores, group_advantages
from ._estimators.statistics import RewardScaler, merge_moments, moments, whiten
from ._estimators.turns import spread, totals, turn_ends
from ._types import Advantages, Episodes, Moments, Transitions

__all__ = [
    "Advantages",
    "Episodes",
    "Finding",
    "Formula",
    "Moments",
    "Report",
    "RewardScaler",
    "Transitions",
    "__version__",
    "add_scores",
    "annotate",
    "audit",
    "categorical_targets",
    "episode_returns",
    "gae",
    "get_num_threads",
    "group_advantages",
    "lambda_returns",
    "mdp",
    "merge_moments",
    "moments",
    "nstep_returns",
    "nstep_transitions",
    "probe",
    "q_targets",
    "retrace",
    "returns",
    "scan",
    "set_num_threads",
    "show_config",
    "spread",
    "td_targets",
    "testing",
    "totals",
    "turn_ends",
    "two_hot",
    "vtrace",
    "whiten",
]

for _module in (__name__, mdp.__name__, testing.__name__):
    _help.polish(_module)

# These stay out of __all__, so that a star import needs no optional package.
if _typing.TYPE_CHECKING:
    from . import gymnasium as gymnasium
    from . import plot as plot
    from . import sb3 as sb3
    from . import verl as verl
else:

    def __getattr__(name: str) -> object:
        if name in ("gymnasium", "plot", "sb3", "verl"):
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


# Stored pickles name their classes by the modules that held them then.
for _former, _today in {
    "_model": "mdp",
    "_planning": "mdp",
    "_report": "_audit.report",
    "_sampling": "mdp",
}.items():
    _sys.modules[f"{__name__}.{_former}"] = _sys.modules[f"{__name__}.{_today}"]
