"""How a call's arrays are spread over devices. Each device sweeps the sequences that it holds."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from jax.experimental.custom_partitioning import custom_partitioning

from .jax_call import Call, custom_call, jax, narrowed
from .table import ESTIMATORS


class _Axes:
    """Matches the axes of a call's operands and outputs with those of its lead."""

    def __init__(self, call: Call, operands: Sequence[Any]) -> None:
        row = ESTIMATORS[call.estimator]
        self.lead = call.arrays.index(row.lead) if row.lead in call.arrays else None
        self.shape = () if self.lead is None else operands[self.lead].shape
        has_time = "axis" in row.forms and self.shape
        self.time = int(dict(call.constants).get("axis", 0)) % len(self.shape) if has_time else None
        self.outputs = call.plan(operands)[0]
        self.of_operands = [
            self._matching(each.shape)
            if name in call.arrays and row.forms[name] != "SHARED"
            else [None] * len(each.shape)
            for name, each in zip(call.arrays + call.bits, operands, strict=True)
        ]
        self.of_outputs = [self._matching(shape) for shape, _ in self.outputs]
        self.splits = row.splits(call.arrays)

    def _matching(self, shape: Sequence[int]) -> list[int | None]:
        axes = list(range(len(self.shape)))
        if len(shape) < len(axes) and self.time is not None:
            axes.remove(self.time)
        matched = [
            axis if size == self.shape[axis] else None
            for axis, size in zip(axes, shape, strict=False)
        ]
        return matched + [None] * (len(shape) - len(matched))


def output_types(call: Call, *operands: Any) -> list[Any]:
    """JAX's own arithmetic works out how the outputs are sharded, and vary in shard_map."""
    axes = _Axes(call, operands)

    def sketch(*operands: Any) -> list[Any]:
        of_all: Any = sum(jax.numpy.any(each) for each in operands)
        lead = of_all if axes.lead is None else operands[axes.lead]
        outputs = []
        for (shape, dtype), matched in zip(axes.outputs, axes.of_outputs, strict=True):
            kept = jax.numpy.any(lead, [axis for axis in range(lead.ndim) if axis not in matched])
            places = [place for place, axis in enumerate(matched) if axis is not None]
            output = jax.lax.broadcast_in_dim(kept + of_all, shape, places)
            outputs.append(output.astype(narrowed(dtype)))
        return outputs

    return list(jax.make_jaxpr(sketch)(*operands).out_avals)


def sharded_call(call: Call, *operands: Any) -> Any:
    whole = functools.partial(custom_call, call)
    if PARTITIONED is None:
        return whole(*operands)
    axes = _Axes(call, operands)

    def partition(mesh: Any, operands: Sequence[Any], _outputs: Any) -> tuple[Any, ...]:
        spec = () if axes.lead is None or not axes.splits else operands[axes.lead].sharding.spec
        # XLA would pad uneven shards with data that fails the checks.
        kept = {
            axis: names
            for axis, names in enumerate(spec)
            if axis != axes.time and not axes.shape[axis] % _shards(mesh, names)
        }

        def sharding(matched: Sequence[Any]) -> Any:
            return jax.NamedSharding(mesh, jax.P(*map(kept.get, matched)))

        outputs, inputs = map(sharding, axes.of_outputs), map(sharding, axes.of_operands)
        return mesh, whole, tuple(outputs), tuple(inputs)

    partitioned = custom_partitioning(lambda *operands: whole(*operands))
    partitioned.def_partition(partition, sharding_rule=_rule(axes))
    return partitioned(*operands)


def map_rows(function: Callable[[Any], Any], batched: dict[str, Any]) -> Any:
    """As ``lax.map``, which needs every row on every device. The outputs are sharded again."""
    if PARTITIONED is None:
        return jax.lax.map(function, batched)

    rows: Any = sum(jax.numpy.any(each, range(1, each.ndim)) for each in batched.values())

    def like_rows(array: Any) -> Any:
        # The choice changes no number. It tells XLA to shard the array, or its gradient, alike.
        array = _with_first_axis(array, jax.typeof(rows).sharding.spec[0], rows)
        return jax.numpy.where(rows.reshape(-1, *(1,) * (array.ndim - 1)), array, array)

    whole = {name: _with_first_axis(like_rows(batched[name]), None, rows) for name in batched}
    return tuple(map(like_rows, jax.lax.map(function, whole)))


def _with_first_axis(array: Any, names: Any, rows: Any) -> Any:
    """Shard it over these axes of the mesh of `rows`. Only an explicit mesh shows in types."""
    first, *others = jax.typeof(array).sharding.spec
    if first == names:
        return array
    mesh = jax.typeof(rows).sharding.mesh
    return jax.sharding.reshard(array, jax.NamedSharding(mesh, jax.P(names, *others)))


def _shards(mesh: Any, names: Any) -> int:
    names = (names,) if isinstance(names, str) else names or ()
    return int(math.prod(mesh.shape[name] for name in names))


def _rule(axes: _Axes) -> str:
    """Return which axes are sharded alike, in the notation of einsum."""

    def spell(arrays: Sequence[Sequence[int | None]], side: str) -> str:
        return ", ".join(
            " ".join(
                f"{side}{index}_{place}" if axis is None else f"lead{axis}"
                for place, axis in enumerate(matched)
            )
            for index, matched in enumerate(arrays)
        )

    return f"{spell(axes.of_operands, 'operand')} -> {spell(axes.of_outputs, 'output')}"


def _marker() -> Any:
    identity = custom_partitioning(lambda x: x)
    identity.def_partition(None, sharding_rule="i -> i")
    return jax.make_jaxpr(identity)(jax.ShapeDtypeStruct((1,), bool))


# JAX gives a lowering the devices that `sharded_call` needs only if it finds a partitioned call in
# the program. This one is for it to find among a primitive's parameters.
PARTITIONED = _marker() if jax.device_count() > 1 else None
