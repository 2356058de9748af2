"""Bytes to text, the same whichever editor or system saved them."""

from council_graph.errors import CouncilInputError

# In order of preference: almost any bytes are valid Windows-1252, so it comes last.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decode(data: bytes, name: str) -> str:
    """`data` as text with "\\n" line ends and no byte order mark. `name` is for the error message."""
    from charset_normalizer import from_bytes  # a command that reads no file of the user's starts sooner

    # The library's scores are noise on a short file ("€5"), so it only says which encodings fit.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False)
    match = min(matches, key=lambda fit: _ENCODINGS.index(fit.encoding), default=None)
    if match is None or "\0" in str(match):
        raise CouncilInputError(
            f"{name} is binary, or text in an unsupported encoding. Save it as UTF-8 text."
        )
    return str(match).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
