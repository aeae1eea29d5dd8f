"""Time backsweep beside its peers, after checking that their answers agree.

The exit status is 1 if answers differ or a section fails. A missed target is only reported, since
a busy machine can cause one.
"""

import argparse
import importlib
import os
import sys
from pathlib import Path

from harness import machine, timing
from harness.agreement import DisagreementError
from harness.bench import Bench, SectionError

# Each is a module of sections/ with a function run(bench). They run in this order.
SECTIONS = {
    "gae": "GAE on one thread, in both layouts",
    "large": "GAE on 16 million steps and all threads",
    "returns": "returns of one long sequence",
    "family": "the other estimators, against rlax and Numba",
    "statistics": "moments, reward scaling, and groups with an axis or weights",
    "jit": "GAE and its gradient under jax.jit, against rlax",
    "tokens": "masked GAE on language-model responses",
    "turns": "turn_ends, totals and spread, against Numba and JAX",
    "distributions": "two_hot and categorical_targets, against Numba and rlax",
    "trainers": "flags, masks and types as trainers hold them, against the plainest",
    "packed": "offsets against a rectangle",
    "windows": "n = 1000 against n = 16",
    "replay": "sampling a large ring buffer against a small one",
    "overhead": "calls on four steps",
    "threads": "default threads against one",
    "sparse": "sparse rewards against dense",
    "memory": "the memory that a call takes beyond its outputs",
    "audit": "an audit of a million steps, against one call of gae",
    "solve": "optimal values of large models, against QuantEcon",
    "undiscounted": "optimal values at gamma 1, against Storm",
    "scaling": "solve on ten times the states",
    "longrun": "average reward on ten times the states",
    "simulate": "runs of a small model, against NumPy",
    "annotate": "a table of ten million steps, against pandas and Polars",
    "logs": "the command against pandas",
    "streaming": "annotate on 2 GB of Parquet under a memory cap of 1 GB",
    "gpu": "a CUDA GPU: device time, and (unless --quick) whole calls",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="sections:\n" + "\n".join(f"  {name:15}{job}" for name, job in SECTIONS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("sections", nargs="*", metavar="section", help="default: all")
    parser.add_argument(
        "--quick",
        action="store_true",
        help="leave out the slow peers, and the logs section unless named; take fewer samples",
    )
    parser.add_argument(
        "--match", default="", metavar="TEXT", help="run only the rows whose label contains TEXT"
    )
    parser.add_argument(
        "--models", type=Path, metavar="FOLDER", help="more models for undiscounted, as .npz files"
    )
    arguments = parser.parse_args()
    if arguments.models and not any(arguments.models.glob("*.npz")):
        parser.error(f"no .npz file in {arguments.models}")
    for name in arguments.sections:
        if name not in SECTIONS:
            parser.error(f"no section {name!r}; choose from {', '.join(SECTIONS)}")
    if not arguments.sections:
        partial = arguments.quick or arguments.match
        arguments.sections = [name for name in SECTIONS if not (partial and name == "logs")]
    return arguments


def main() -> int:
    arguments = parse_arguments()
    # JAX shares the GPU with PyTorch, and would take most of its memory.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    bench = Bench(quick=arguments.quick, match=arguments.match, models=arguments.models)
    machine.describe()
    print(timing.METHOD, flush=True)
    try:
        for name in arguments.sections:
            importlib.import_module(f"sections.{name}").run(bench)
    except (DisagreementError, SectionError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    bench.summarise()
    return 0


if __name__ == "__main__":
    sys.exit(main())
