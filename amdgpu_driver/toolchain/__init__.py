"""Finding and installing compilers."""
