"""The stages joined in two halves, `measure` and `interpret`, with no socket, file or clock."""
