"""The stages in order, with no socket, file or clock."""
