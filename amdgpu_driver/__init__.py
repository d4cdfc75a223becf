"""A HIP compiler driver that gives clang's code with less work."""

__version__ = "0.1.0"
