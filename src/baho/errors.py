"""The error that bad input raises, and the one that stands for a failure of the user's own code."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

_MOST_LISTED = 12


class InputError(ValueError):
    """Input that baho cannot use. The message names the thing, the cause and the way out."""


class UserCodeError(Exception):
    """An estimator, remedy or check of the user's failed. It is caught and reported; baho's own bugs never are."""


@contextmanager
def user_code() -> Iterator[None]:
    """The one broad catch. Put it round calls into the user's objects, and round nothing else."""
    try:
        yield
    except UserCodeError:
        raise
    except SystemExit as error:
        raise UserCodeError(f"SystemExit: it called sys.exit({error.code!r})") from error
    except Exception as error:
        first_lines = " ".join(str(error).strip().splitlines()[:2])
        raise UserCodeError(f"{type(error).__name__}: {first_lines[:300]}".rstrip(": .")) from error


def suggest(name: str, choices: Iterable[object]) -> str:
    """A sentence that offers the choice nearest to a mistyped name, or else lists the choices."""
    known = {str(choice).casefold(): str(choice) for choice in choices}
    if nearest := get_close_matches(name.casefold(), known, n=1):
        return f'Did you mean "{known[nearest[0]]}"?'
    listed = ", ".join(f'"{choice}"' for choice in list(known.values())[:_MOST_LISTED])
    more = f" and {len(known) - _MOST_LISTED:,} more" if len(known) > _MOST_LISTED else ""
    return f"Choose from {listed}{more}."
