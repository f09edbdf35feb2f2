"""Refuses misspelt keyword arguments, which a TypedDict alone lets through at run time."""

from collections.abc import Iterable


def check_keywords(names: Iterable[str], typed_dict: type, called: str = "options") -> None:
    """Raises TypeError for a name that is not a key of `typed_dict`, and lists those that are."""
    known = typed_dict.__annotations__.keys()
    unknown = set(names) - known
    if unknown:
        raise TypeError(f"unknown argument {min(unknown)!r}; the {called} are {', '.join(known)}")
