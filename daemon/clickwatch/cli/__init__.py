"""The command line, which wires the parts together."""
