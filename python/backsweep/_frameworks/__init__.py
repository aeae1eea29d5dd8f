"""What connects the calls to NumPy, PyTorch, JAX and CuPy."""
