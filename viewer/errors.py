"""The error that is meant for the user's eyes."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """Input that cannot be used. The message names the file or the cause."""


def cause_of(error: BaseException) -> str:
    """The reason alone, without the error number and path that the operating system adds."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror[0].lower() + error.strerror[1:]
    return str(error).strip().partition("\n")[0] or type(error).__name__


@contextmanager
def blaming(subject: object, *kinds: type[Exception]) -> Iterator[None]:
    """Turn the given errors into an `InputError` that starts with `subject`."""
    try:
        yield
    except kinds as error:
        raise InputError(f"{subject}: {cause_of(error)}") from error
