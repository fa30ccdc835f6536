"""The one error that users see."""


class InputError(Exception):
    """Something the user can mend. The message is one line and names the cause."""
