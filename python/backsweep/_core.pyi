from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar

from ._messages import Record

version: str

def run(name: str, out: object, /, **arguments: object) -> Any: ...
def plan(
    name: str, on_gpu: bool, /, **arguments: object
) -> tuple[list[tuple[tuple[int, ...], str]], int, dict[str, float], dict[str, float]]: ...
def describe_outputs(
    name: str, unused: None, /, **arguments: object
) -> list[tuple[str, str | None, list[tuple[str | None, int, int]]]]: ...
def estimators() -> list[tuple[str, str, dict[str, tuple[str, int]], bool, str | None]]: ...
def register_torch(
    tensor_type: type,
    empty_like: object,
    increment_version: object,
    is_tracing: object,
    torch: object,
    /,
) -> None: ...
def xla_handlers() -> dict[str, object]: ...
def built_for_cuda() -> bool: ...
def set_num_threads(count: int, /) -> None: ...
def get_num_threads() -> int: ...
def isa() -> str: ...

# Tables and files. The extension's sources say what each call takes and gives.
FILE_COLUMN: str
HEAD_BYTES: int

def suffixes() -> dict[str, str]: ...

_Result = TypeVar("_Result")
_Answer: TypeAlias = tuple[_Result, list[Record]]
_Request: TypeAlias = tuple[object, ...]
_Block: TypeAlias = tuple[str, int, object, object, object, object]
_Batch: TypeAlias = tuple[bytes, bytes, bytes]

def find_columns(
    request: _Request, names: list[str], final: bool, /
) -> _Answer[list[tuple[str, int, str, int, int, int, int, int]]]: ...
def may_have_role(request: _Request, name: bytes, /) -> bool: ...
def free_name(names: list[str], wanted: str, /) -> _Answer[str]: ...
def read_time_unit(text: str, /) -> _Answer[tuple[float, int]]: ...
def format_of(head: bytes, /) -> str: ...
def is_number(text: str | bytes, /) -> bool: ...
def hash_ids(block: _Block, hashes: object, /) -> None: ...
def find_formulas(block: _Block, marks: object, /) -> None: ...
def new_parts() -> object: ...
def restart_cuts(parts: object, /) -> None: ...
def new_steps(
    request: _Request,
    names: list[str],
    rows: int,
    numbers: Mapping[str, object],
    parts: object,
    decimal: int,
    dated: bool,
    /,
) -> _Answer[object]: ...
def feed(steps: object, role: str, first: int, block: _Block, /) -> _Answer[None]: ...
def settle(steps: object, is_last: bool, /) -> _Answer[int]: ...
def estimate(steps: object, /, *outputs: tuple[str, object]) -> _Answer[None]: ...
def open_log(
    path: bytes, request: _Request, decimal: int, names: str | None, /
) -> _Answer[tuple[object, tuple[str, ...]]]: ...
def line_of_row(log: object, row: int, /) -> int: ...
def write_log(
    log: object, rows: int, path: bytes, names: tuple[str, ...], take: Callable[[], bytes], /
) -> None: ...
def next_batch(
    log: object, place: bytes, wanted: bytes, most: int, /
) -> _Answer[tuple[bytes, int, float, bool, _Batch]]: ...
def read_numbers(
    log: object, role: str, first: int, block: _Block, numbers: object, /
) -> _Answer[None]: ...
def narrow_kinds(batch: tuple[object, _Batch], ruled_out: bytearray, /) -> bytes: ...
def read_values(
    batch: tuple[object, _Batch], column: int, kind: str, values: object, empty: object, /
) -> None: ...

# Models. Arrays are named after the members of the C structs.
_Arrays: TypeAlias = Mapping[str, object]
_Labels: TypeAlias = tuple[str, ...] | None
_Progress: TypeAlias = Callable[[float], None]

def new_model(
    arrays: _Arrays,
    state_count: int,
    action_count: int,
    states: _Labels,
    actions: _Labels,
    show: _Progress,
    /,
) -> object: ...
def read_model(
    source: bytes, is_path: bool, decimal: str, names: str | None, show: _Progress, /
) -> _Answer[object]: ...
def write_model(model: object, path: bytes, show: _Progress, /) -> _Answer[None]: ...

# The place of each column among these names, or -1.
def model_columns(names: bytes, /) -> _Answer[dict[str, int]]: ...

# action_count, has_actions, costs, pair_offsets, pair_actions, state_labels, action_labels
def describe_model(model: object, /) -> tuple[int, bool, bool, bytes, bytes, _Labels, _Labels]: ...

# Where each pair's rows start, and the rows.
def model_rows(model: object, /) -> tuple[bytearray, bytearray]: ...

# These three give error_bound, consistent and the message.
def check(
    model: object, policy: _Arrays | None, inputs: _Arrays, outputs: _Arrays, show: _Progress, /
) -> tuple[float, bool, str]: ...

evaluate = check
solve = check

# These three give error_bound.
def average(
    model: object, policy: _Arrays | None, inputs: _Arrays, outputs: _Arrays, show: _Progress, /
) -> float: ...

occupancy = average
stationary = average

# cut_off, cut_runs, bias_bound and the steps
def simulate(
    model: object,
    policy: _Arrays | None,
    runs: int,
    seed: int,
    keeps_log: bool,
    inputs: _Arrays,
    outputs: _Arrays,
    show: _Progress,
    /,
) -> tuple[int, int, float, bytearray]: ...

# borrowed, left_out
def learn(
    method: int,
    state_count: int,
    action_count: int,
    states: _Labels,
    inputs: _Arrays,
    outputs: _Arrays,
    show: _Progress,
    /,
) -> tuple[int, int]: ...
def audit(
    estimator: str, first: object, second: object, /, **arguments: object
) -> tuple[bool, int, tuple[str, ...], tuple[dict[str, Any], ...]]: ...
