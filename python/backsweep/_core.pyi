from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

version: str

def run(name: str, out: object, /, **arguments: object) -> Any: ...
def plan(
    name: str, on_gpu: bool, /, **arguments: object
) -> tuple[list[tuple[tuple[int, ...], str]], int, dict[str, float], dict[str, float]]: ...
def output_types(name: str, unused: None, /, **arguments: object) -> list[str]: ...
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

# Tables. Options come from Request.for_library(). Calls that take them give a result, an error or
# "", and notes, each with its row or -1.
_Options: TypeAlias = tuple[object, ...]
_Notes: TypeAlias = list[tuple[str, int]]

# For each role: the column's index or -1, and whether it is negated and guessed.
def find_columns(
    options: _Options, names: list[str], /
) -> tuple[list[tuple[int, int, int]], str, _Notes]: ...
def read_flag(text: str, /) -> bool | None: ...

# Writes uint32 codes for the int64 ids of each pair, and gives how many differ.
def number_ids(blocks: Iterable[tuple[object, object]], /) -> int: ...

# The order, and the row and the role at fault or -1.
def order_steps(
    options: _Options,
    count: int,
    numbers: tuple[object, ...],
    step: object,
    flags: tuple[object, int],
    ids: tuple[tuple[object, int], ...],
    /,
) -> tuple[tuple[object, int, int], str, _Notes]: ...
def estimate_steps(
    options: _Options, order: object, numbers: tuple[object, ...], /, *outputs: tuple[str, object]
) -> tuple[None, str, _Notes]: ...

# Delimited text. extension/text_log.h says what each gives.
def open_log(
    path: bytes, names: dict[str, str], use: int, autoreset: bool, decimal: int, is_whole: bool, /
) -> tuple[object, int, tuple[str, ...], dict[str, int], str]: ...
def log_kinds(log: object, /) -> str: ...
def log_cells(
    log: object, kinds: str, place: int, most: int, /
) -> tuple[int, bytearray, bytearray, bytearray]: ...
def write_log(
    log: object, path: bytes, names: tuple[str, ...], take: Callable[[], bytes], /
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

# The model, and a line for each note of the reader.
def read_model(path: bytes, show: _Progress, /) -> tuple[object, str]: ...

# action_count, has_actions, pair_offsets, pair_actions, state_labels, action_labels
def describe_model(model: object, /) -> tuple[int, bool, bytes, bytes, _Labels, _Labels]: ...

# Where each pair's rows start, and the rows.
def model_rows(model: object, /) -> tuple[bytearray, bytearray]: ...

# These three give error_bound, consistent and the message.
def check(
    model: object, policy: _Arrays | None, inputs: _Arrays, outputs: _Arrays, show: _Progress, /
) -> tuple[float, bool, str]: ...

evaluate = check
solve = check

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
    estimator: str, result: object, /, **arguments: object
) -> tuple[bool, int, tuple[str, ...], tuple[dict[str, Any], ...]]: ...
