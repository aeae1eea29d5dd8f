"""Other implementations to compare with.

A peer's module has a function for each estimator that it offers, named after it. The function does
all conversion up front, so that a peer is timed on its own kind of array. It returns a Contender,
or None for an input that the peer has no code for.
"""

import importlib
import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass

from harness.contender import Contender


@dataclass(frozen=True)
class Peer:
    name: str  # Also the name of its contenders.
    module: str
    packages: tuple[str, ...]

    def is_installed(self) -> bool:
        return all(importlib.util.find_spec(package) for package in self.packages)


FLOOR = Peer("floor", "floor", ("numba",))
NUMBA = Peer("Numba", "numba_loops", ("numba",))
NUMBA_ROWS = Peer("Numba rows", "numba_rows", ("numba",))
NUMBA_TARGETS = Peer("Numba", "numba_targets", ("numba",))
NUMBA_REPLAY = Peer("Numba", "numba_replay", ("numba",))
NUMBA_TOKENS = Peer("Numba", "numba_tokens", ("numba",))
NUMBA_STATISTICS = Peer("Numba", "numba_statistics", ("numba",))
JAX_STATISTICS = Peer("JAX", "jax_statistics", ("jax", "rlax"))
NUMBA_TURNS = Peer("Numba", "numba_turns", ("numba",))
NUMBA_DISTRIBUTIONS = Peer("Numba", "numba_distributions", ("numba",))
JAX_TURNS = Peer("JAX", "jax_turns", ("jax", "rlax"))
TORCH_TOKENS = Peer("PyTorch loop", "torch_tokens", ("torch",))
LFILTER = Peer("lfilter", "scipy_lfilter", ("scipy",))
RLAX = Peer("rlax", "rlax_jitted", ("jax", "rlax"))
TORCHRL = Peer("TorchRL", "torchrl_functional", ("torch", "torchrl"))
SB3 = Peer("SB3", "sb3_buffer", ("torch", "stable_baselines3"))
QUANTECON = Peer("QuantEcon", "quantecon_mpi", ("quantecon",))
STORM = Peer("Storm", "storm_sound", ("stormpy",))
FAST_PEERS = (FLOOR, NUMBA, NUMBA_ROWS)
PEERS = (*FAST_PEERS, LFILTER, RLAX, TORCHRL, SB3, QUANTECON, STORM)
GPU_PEERS = (
    Peer("PyTorch loop", "torch_loop", ("torch",)),
    Peer("JAX scan", "jax_scan", ("jax",)),
    Peer("rl-triton", "rl_triton_fused", ("triton", "rl_triton")),
)


def contenders(chosen: Sequence[Peer], estimator: str, *arguments: object) -> list[Contender]:
    """The estimator as computed by each chosen peer that is installed."""
    found = []
    for peer in chosen:
        if peer.is_installed():
            bind = getattr(importlib.import_module(f"peers.{peer.module}"), estimator)
            if contender := bind(*arguments):
                found.append(contender)
    return found


def names(chosen: Sequence[Peer]) -> list[str]:
    return [peer.name for peer in chosen]
