"""The problems of `problems`, as PyTorch's tensors."""

import numpy as np

DISCOUNTS = ["gamma", "decay", "lam"]
DATA = ["rewards", "x", "values", "next_values", "truncated_values", "bootstrap", "initial"]


def as_tensor(torch, array):
    """With the same type, and the same order of axes in memory."""
    if array.dtype.name == "bfloat16":
        return as_tensor(torch, array.astype(np.float32)).bfloat16()
    return torch.from_numpy(array.copy("K"))


def as_tensors(torch, args):
    return {
        name: as_tensor(torch, value) if isinstance(value, np.ndarray) else value
        for name, value in args.items()
    }


def leaves(torch, args):
    """Each differentiable argument in float64, with discounts that a nudge leaves in range."""
    found = {}
    for name in DATA + DISCOUNTS:
        if args.get(name) is not None:
            tensor = torch.as_tensor(args[name], dtype=torch.float64)
            tensor = (
                tensor.clamp(-0.99 if name == "decay" else 0.01, 0.99)
                if name in DISCOUNTS
                else tensor
            )
            found[name] = tensor.clone().requires_grad_()
    return found


def outputs_of(result):
    return tuple(result) if isinstance(result, tuple) else (result,)
