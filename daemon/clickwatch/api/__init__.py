"""The Python API. Its names are attributes of `clickwatch`."""
