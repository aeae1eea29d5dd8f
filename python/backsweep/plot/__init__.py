"""Pictures of returns, audits and values, with Matplotlib.

Each function draws on ``ax``, or on a new pyplot figure, and returns those axes. None of them shows
the figure or changes Matplotlib's settings.
"""

from .._extras import needs_extra as _needs_extra
from .._help import polish as _polish

with _needs_extra("plot", "matplotlib"):
    from ._audit import audit
    from ._grid import grid
    from ._returns import returns
    from ._spread import spread

__all__ = ["audit", "grid", "returns", "spread"]

_polish(__name__)
