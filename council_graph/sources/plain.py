"""A text file as its author saw it: without the encodings, colour codes and pictures that it was saved with."""

import re

from council_graph.errors import CouncilInputError
from council_graph.sources.mail import is_mail, read_mail
from council_graph.sources.notebooks import is_notebook, read_notebook
from council_graph.sources.patches import is_patch, without_files_left_out
from council_graph.sources.text import decode
from council_graph.sources.unusable import Unusable

_EMBEDDED = re.compile(r"(data:[\w.+-]{1,40}/[\w.+-]{1,80};base64,)[A-Za-z0-9+/=]{200,}+")
# Words of another script read as Windows-1252, or UTF-8 that could not be mended.
_GARBLED = re.compile("[\x80-\xffŒœŠšŸŽžƒˆ˜†‡‰‚]{4}|[Â-Å][\x80-\xbf…‚„†‡™›]")
# `git diff --color-words` tells the old word from the new by colour alone.
_WORDS_BY_COLOUR = re.compile(r"\x1b\[31m(?![-\s])[^\x1b\n]++\x1b\[m ?\x1b\[32m(?!\{\+)")


def may_shrink(start: bytes, name: str) -> bool:
    """Whether a file that starts so may have far less text than bytes."""
    return is_mail(start, name) or is_notebook(start, name) or is_patch(start) or b";base64," in start


def read_plain(data: bytes, name: str) -> tuple[str, list[str]]:
    """The text, and notes on what was left out of it or may be misread."""
    from ftfy.fixes import remove_terminal_escapes  # late, as in `decode`

    if is_mail(data, name):
        text, notes = read_mail(data, name)
    else:
        text, notes = _decoded(data, name)
    if is_notebook(data, name):
        text, notes = read_notebook(text, name)
    if text.startswith("{\\rtf"):
        notes.append(f"{name} is RTF, which is read as raw markup. Save it as .docx, PDF or plain text.")
    if "@@ -" in text and _WORDS_BY_COLOUR.search(text):
        notes.append(f"{name} tells old words from new by colour alone, which is lost. Give a plain diff.")
    text, embedded = _EMBEDDED.subn(r"\1…", remove_terminal_escapes(text))
    if embedded:
        notes.append(f"{name} has pictures or other files embedded as base64, which are left out.")
    text, omissions = without_files_left_out(text, name)
    return text, notes + omissions


def _decoded(data: bytes, name: str) -> tuple[str, list[str]]:
    try:
        text = decode(data, name)
    except CouncilInputError as error:
        raise Unusable(str(error), "binary") from None
    if (garbled := _GARBLED.search(text)) and garbled[0].encode() not in data:
        return text, [f"{name} is not UTF-8, and some of it reads as {garbled[0]!r}. Save it as UTF-8."]
    return text, []
