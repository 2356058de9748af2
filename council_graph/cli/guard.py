"""`council --guarded …`: the part of the command that a user may let an agent run unasked.

It starts no program, reaches no address, reads only the project and writes only the store. Whatever is not listed
here is refused, so a new flag or command stays out until someone has thought about it.
"""

import os
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from council_graph.cli.parser import parse
from council_graph.errors import Unguarded
from council_graph.paths import confined, project_root

_HANDLERS = {
    *("convene:convene", "runs:resume", "runs:followup", "runs:revisit", "runs:show", "listing:list_runs"),
    *("info:members", "info:version", "doctor:doctor"),
}
_FLAGS = {
    *("-", "-h", "--help", "--version", "--json", "--format", "-q", "--quiet", "-v", "--verbose"),
    *("-m", "--mode", "-d", "--depth", "--members", "--member", "-n", "--agents", "--option", "--seed"),
    *("--research", "--no-research", "--lightweight", "--no-lightweight", "--short", "--no-short"),
    *("--one-round", "--no-one-round", "--max-rounds", "--convergence", "--dry-run", "--no-journal"),
    *("--max-source-chars", "--max-lookups", "--token-budget", "--skip", "--wait"),
    *("--ask", "--no-ask", "--note", "--recall", "--no-recall", "--due", "--record", "--verdict-only"),
    # The values of these are checked below.
    *("--model", "-f", "--file", "--explore", "--persona-file"),
}


def parse_guarded(argv: Sequence[str]) -> Namespace:
    for word in argv:
        # A short flag stands alone, since argparse finds more flags in "-qo" and "-q=o".
        flag = word.partition("=")[0] if word.startswith("--") else word
        if word.startswith("-") and flag not in _FLAGS:
            raise Unguarded(f"take {flag[:40]!r}")
    flags = parse(argv)
    if flags.handler not in _HANDLERS:
        raise Unguarded(f"run `{argv[0]}`")
    given, root = vars(flags), project_root()
    if given.get("model") not in (None, "host"):
        raise Unguarded("use any model but `--model host`")
    for name in [*(given.get("files") or []), *(given.get("explore") or []), given.get("persona_file")]:
        if name and not Path(os.path.realpath(os.path.expanduser(name))).is_relative_to(root):  # noqa: PTH111
            raise Unguarded(f"read {str(name)!r}, which is outside the project")
    if confined(root / ".council", root) != root / ".council":
        raise Unguarded("write through .council, which is a link")
    # The secret scanner would keep its compiled rules in the user's cache folder.
    os.environ.setdefault("KF_RULE_CACHE_DIR", os.devnull)
    flags.guarded = True
    return flags
