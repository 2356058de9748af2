"""Bytes to text, the same whichever editor or system saved them."""

from contextlib import suppress

from council_graph.errors import CouncilInputError


def decode(data: bytes, name: str) -> str:
    """`data` as text with "\\n" line ends and no byte order mark. `name` is for the error message."""
    import ftfy  # a command that reads no file of the user's starts sooner

    with suppress(UnicodeError):
        text, encoding = ftfy.guess_bytes(data)
        if not encoding.startswith("utf"):
            # One pasted byte makes UTF-8 look like Windows-1252.
            text = ftfy.fixes.decode_inconsistent_utf8(text)
        if "\0" not in text:
            return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    raise CouncilInputError(f"{name} is binary, or text in an unsupported encoding. Save it as UTF-8 text.")
