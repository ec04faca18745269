"""The error that users are meant to read."""


class QabotError(Exception):
    """Something the user can put right. The message says what, and the CLI prints it without a traceback."""
