"""Job slots, child processes and their diagnostics."""
