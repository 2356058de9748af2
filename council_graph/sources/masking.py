"""Mask tokens and passwords in a text that is otherwise read, by Kingfisher's rules. It scans offline."""

import os
import re
from functools import cache
from typing import Any

from council_graph.sources.unusable import listed

MASK = "[masked secret]"

# The rules take seconds to compile, and prose holds nothing that one could match.
_WORTH_SCANNING = re.compile(r"[A-Za-z0-9][\w+/=-]{19}|://[^\s/@]{3,200}@", re.ASCII)
# Keys of the providers that the council calls, which the rules know at one exact length or not at all.
_PROVIDER_KEY = re.compile(
    r"(?<![\w-])(?:(?:sk-|tvly-|hf_)(?=[\w-]{0,60}?[A-Z])(?=[\w-]{0,60}?[a-z]\d)[\w-]{30,}+|AKIA[A-Z0-9]{16}\b)",
    re.ASCII,
)
_ONLY_ASCII = bytes(range(128)) + b" " * 128
_SECRET_PART = re.compile(r"secret(-access)?(-key)?(\.\d)?$")
_KEY_VARIABLE = re.compile(r".*(?:API_KEY|_TOKEN)")
# Local servers take any word for a key, such as "ollama", which is no secret where a text has it.
_LIKE_A_KEY = re.compile(r"(?=.*\d)\S{8,}|\S{16,}")


def mask_secrets(text: str, name: str, key: str | None = None) -> tuple[str, list[str]]:
    """The text with its lines in place, and a note if anything was masked. `key` is the run's own."""
    data = text.encode(errors="surrogatepass")
    own = [key or "", *(value.strip() for var, value in os.environ.items() if _KEY_VARIABLE.fullmatch(var))]
    tokens = {*filter(_LIKE_A_KEY.fullmatch, own), *_PROVIDER_KEY.findall(text)}
    spans = []
    # The rules look for a word's edge, and Chinese puts no space before a token.
    for finding in _scanner().scan(data.translate(_ONLY_ASCII)) if _WORTH_SCANNING.search(text) else []:
        # An invisible finding is one part of a login: an account's name, or the secret that goes with an id.
        if finding.confidence != "low" and (finding.visible or _SECRET_PART.search(finding.rule_id)):
            spans.append((finding.location["start_offset"], finding.location["end_offset"]))
    for token in tokens:
        spans += [match.span() for match in re.finditer(re.escape(os.fsencode(token)), data)]
    if not spans:
        return text, []
    pieces, lines, line, done = [], set(), 1, 0
    for start, end in sorted(spans):
        if start >= done:
            line += data.count(b"\n", done, start)
            lines.add(line)
            pieces += [data[done:start], MASK.encode()]
        breaks = data.count(b"\n", max(start, done), end)
        pieces.append(b"\n" * breaks)
        line, done = line + breaks, max(done, end)
    masked = b"".join([*pieces, data[done:]]).decode(errors="surrogatepass")
    where = f"line{'s' * (len(lines) > 1)} {listed([str(line) for line in sorted(lines)])}"
    return masked, [f"Masked what looks like a key or password in {name}, at {where}."]


@cache
def _scanner() -> Any:
    from kingfisher_sdk import Scanner  # tens of megabytes, which a plain question does without

    return Scanner()
