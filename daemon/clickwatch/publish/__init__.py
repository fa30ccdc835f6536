"""Events on ZeroMQ."""
