"""The calls on arrays, by family. Each hands its arguments to C."""
