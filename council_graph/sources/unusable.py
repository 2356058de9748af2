"""Why a source cannot be used, in words for an error and for a folder's list of what it left out."""

from collections.abc import Sequence

from council_graph.errors import CouncilInputError

_NAMES_SHOWN = 8


class Unusable(CouncilInputError):
    """Stops the run if the user named the file. In a folder, the file is listed under `reason`."""

    def __init__(self, message: str, reason: str = "unreadable") -> None:
        super().__init__(message)
        self.reason = reason


class TooLong(Exception):
    """Reading stopped early because the text cannot fit the limit."""

    def __init__(self, at_least: int) -> None:
        self.at_least = at_least


def damaged(name: str) -> Unusable:
    return Unusable(f"{name} is damaged and cannot be opened. Save or export it again.", "damaged")


def encrypted(name: str) -> Unusable:
    return Unusable(f"{name} is encrypted. Save a copy without the password.", "encrypted")


def too_large(name: str, how: str) -> Unusable:
    return Unusable(
        f"{name} {how}, too much to open safely. Export the part that matters as PDF, CSV or text.",
        "documents too large to open",
    )


def listed(names: Sequence[str]) -> str:
    """A list for a message, short however many names there are and however long."""
    shown = ", ".join(name if len(name) <= 80 else f"…{name[-79:]}" for name in names[:_NAMES_SHOWN])
    rest = len(names) - _NAMES_SHOWN
    return f"{shown} and {rest:,} more" if rest > 0 else shown


def printable(name: str) -> str:
    """A file's name may hold line breaks, terminal escapes, or bytes that are not text."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in name)
