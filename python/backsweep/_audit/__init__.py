"""Says what is wrong with somebody's own result or function."""

from .probing import probe
from .results import audit

__all__ = ["audit", "probe"]
