"""The error that users are meant to read."""

import functools
from collections.abc import Callable


class QabotError(Exception):
    """Something the user can put right. The message says what, and the CLI prints it without a traceback."""


def explained[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Make a QabotError of a file that cannot be used, and of a library that a server's small install lacks."""

    @functools.wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except ModuleNotFoundError as error:
            advice = "Run `pip install .` in qabot's folder for the full install."
            raise QabotError(f"`{function.__name__}` needs {error.name}, which is not installed. {advice}") from error
        except OSError as error:
            raise QabotError(str(error)) from error

    return checked
