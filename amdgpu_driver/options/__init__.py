"""argv -> Invocation."""
