"""The one error that bad input raises."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_LISTED = 12


class InputError(ValueError):
    """Input that baho cannot use. The message names the thing, the cause and the way out."""


def suggest(name: str, choices: Iterable[object]) -> str:
    """A sentence that offers the choice nearest to a mistyped name, or else lists the choices."""
    known = {str(choice).casefold(): str(choice) for choice in choices}
    if nearest := get_close_matches(name.casefold(), known, n=1):
        return f'Did you mean "{known[nearest[0]]}"?'
    listed = ", ".join(f'"{choice}"' for choice in list(known.values())[:_MOST_LISTED])
    more = f" and {len(known) - _MOST_LISTED:,} more" if len(known) > _MOST_LISTED else ""
    return f"Choose from {listed}{more}."
