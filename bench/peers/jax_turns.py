"""Turns in jax.numpy, under jax.jit. rlax has none."""

from collections.abc import Callable
from dataclasses import replace

import jax
import jax.numpy as jnp

from calls import Call
from harness.contender import Contender
from peers.rlax_jitted import jitted

Array = jax.Array


def turn_ends(call: Call) -> Contender:
    return _over_sequences(lambda mask: (mask != 0) & (jnp.pad(mask[1:], (0, 1)) == 0), call)


def totals(call: Call) -> Contender:
    def of_sequence(x: Array, mask: Array) -> Array:
        kept = jnp.where(mask, x, 0)
        if call.args["per"] == "sequence":
            return kept.sum()
        return jax.ops.segment_sum(kept, _turns(mask), call.args["turns"], indices_are_sorted=True)

    return _over_sequences(of_sequence, call, "x")


def spread(call: Call) -> Contender:
    def of_sequence(values: Array, mask: Array) -> Array:
        return jnp.where(mask, values[_turns(mask)] if values.ndim else values, 0)

    return _over_sequences(of_sequence, call, "values")


def _turns(mask: Array) -> Array:
    return jnp.cumsum((mask != 0) & (jnp.pad(mask[:-1], (1, 0)) == 0)) - 1


def _over_sequences(of_sequence: Callable[..., Array], call: Call, *names: str) -> Contender:
    arrays = call.pick(*names, "mask")
    *in_axes, out_axis = (
        1 - call.args["axis"] if array.ndim == 2 else 0 for array in arrays + call.outputs
    )
    return replace(jitted(jax.vmap(of_sequence, in_axes, out_axis), arrays), name="JAX")
