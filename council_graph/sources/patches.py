"""Leave out of a diff the files that would be left out of a folder: secrets and lock files."""

import re
from collections import defaultdict
from pathlib import PurePath

from council_graph.debate.diffs import header_path
from council_graph.sources.folders import SECRET, reason_by_name
from council_graph.sources.secrets import SECRET_FOLDERS, private_key_line
from council_graph.sources.unusable import listed, printable

# What stands before every line in `git log --graph`, in a quoted mail, or in an indented block.
_GUTTER = "(?P=gutter)"
_BLANK = r"[|> \t]*+\n"
# Not by the hunks' counts: a diff that was cut or edited must not let the rest of a secret through.
_NEXT_FILE = rf"--- .+\n{_GUTTER}\+\+\+ .+\n{_GUTTER}@@"
_BY_LINES = rf"(?:{_GUTTER}(?!{_NEXT_FILE})[-+ \\@].*+\n?|{_BLANK})++"
# A diff of words marks no line, so only the next file or commit ends it.
_BY_WORDS = (
    rf"{_GUTTER}@@.*+\n(?:{_GUTTER}[ \\].*+\n|{_BLANK})*+(?!{_GUTTER}[-+])"
    rf"(?:{_GUTTER}(?!diff |commit ).*+\n?|{_BLANK})++"
)
_FILE = re.compile(
    rf"^(?P<header>(?P<gutter>[|> \t]*+)--- (?P<old>.+)\n{_GUTTER}\+\+\+ (?P<new>.+)\n)"
    rf"(?={_GUTTER}@@)(?P<hunks>{_BY_WORDS}|{_BY_LINES})",
    re.M,
)
_BINARY = re.compile(r"^GIT binary patch\n(?:(?:literal|delta) \d+\n(?:[A-Za-z]\S++\n)++\n?)++", re.M)


def is_patch(start: bytes) -> bool:
    return b"diff --git " in start or b"\n@@ -" in start


def without_files_left_out(text: str, name: str) -> tuple[str, list[str]]:
    """Each such file keeps its header, so that the council knows that it changed."""
    left_out: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def kept(file: re.Match[str]) -> str:
        for path in map(header_path, (file["new"], file["old"])):
            hidden = SECRET_FOLDERS.intersection(PurePath(path).parts) or private_key_line(file["hunks"])
            if path != "/dev/null" and (reason := SECRET if hidden else reason_by_name(path)):
                left_out[reason][printable(path)] = None
                return f"{file['header']}{file['gutter']}[Changes left out: {reason}]\n"
        return file[0]

    text = _FILE.sub(kept, _BINARY.sub("[Changes left out: binary]\n", text))
    return text, [f"Left out of {name} ({why}): {listed(list(paths))}." for why, paths in left_out.items()]
