"""Bearer tokens for a served council, from COUNCIL_SERVER_TOKENS="name:token,name:token".

Aegra serves with no authentication if this file fails to load, so nothing here can fail on import.
"""

import hmac
import os
from collections.abc import Mapping
from typing import Any

from langgraph_sdk import Auth

auth = Auth()


@auth.authenticate
async def authenticate(headers: Mapping[str, str]) -> Auth.types.MinimalUserDict:
    """Put your identity provider here. Aegra shows each identity its own threads and runs only."""
    scheme, _, offered = headers.get("authorization", "").partition(" ")
    for entry in os.environ.get("COUNCIL_SERVER_TOKENS", "").split(","):
        name, _, token = entry.strip().partition(":")
        if token and scheme.lower() == "bearer" and hmac.compare_digest(offered.encode(), token.encode()):
            return {"identity": name}
    raise Auth.exceptions.HTTPException(401, "Send a valid token as `Authorization: Bearer TOKEN`.")


# Input is checked against the operator's limits. State that a caller writes directly would not be.


@auth.on.threads.update
async def refuse_state_edits(ctx: Auth.types.AuthContext, value: Any) -> None:
    if value.get("values") is not None:
        raise Auth.exceptions.HTTPException(
            403, "A thread's state cannot be edited. Start a run with `input`."
        )


@auth.on.threads.create_run
async def refuse_commands(ctx: Auth.types.AuthContext, value: Any) -> None:
    # The streaming protocol carries a command's parts in `params`.
    parts = value.get("params") if isinstance(value.get("params"), dict) else {}
    command = value.get("command") or {}
    if any(command[key] for key in command if key != "resume") or parts.get("update") or parts.get("goto"):
        raise Auth.exceptions.HTTPException(403, "A run takes `input`, or a `command` with `resume` alone.")


@auth.on.crons
async def refuse_schedules(ctx: Auth.types.AuthContext, value: Any) -> None:
    raise Auth.exceptions.HTTPException(403, "Scheduled runs are off.")
