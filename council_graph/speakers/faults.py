"""Judge a provider's complaint: is the call worth trying again, and what should the user be told?"""

import os
import re
from dataclasses import dataclass
from typing import NamedTuple

from langchain_core import exceptions

from council_graph.speakers.base import Fault, FaultKind
from council_graph.speakers.complaints import Complaint
from council_graph.speakers.network import proxy_hint, untrusted

_KEY_VARIABLE = re.compile(r"_(KEY|TOKEN)$")
_SHORTEST_KEY = 6
_LONGEST_REASON = 400
# By their names, since each provider's client brings its own HTTP library.
_NO_CONNECTION = re.compile(
    r"ConnectError|ConnectTimeout|ConnectionRefused|ClientConnector|ProxyError|socksio"
)
_DROPPED = re.compile(r"Connect|Timeout|Protocol|ReadError|WriteError|JSONDecode|Decoding|IncompleteStream")


class Cause(NamedTuple):
    kind: FaultKind
    text: str


OVERFLOW = Cause(
    "fatal",
    "The prompt overflows the context of {label} ({said}). "
    "Give fewer sources, add --short, or use a model with a larger context.",
)
NO_CREDIT = Cause(
    "fatal",
    "The account for {label} is out of credit, or at its spend limit ({said}). "
    "Add credit or raise its limit, or change --model.",
)
SMALL_QUOTA = Cause(
    "fatal",
    "The quota for {label} is too small for even one request ({said}). "
    "Raise the account's limits, give fewer sources, or change --model.",
)
DAILY_QUOTA = Cause(
    "fatal",
    "The daily quota for {label} is spent ({said}). Go on tomorrow, raise the account's limits, or change --model.",
)
BAD_KEY = Cause("fatal", "The API key for {label} was rejected ({said}). {key_hint}")
DENIED = Cause(
    "fatal",
    "Access to {label} was denied ({said}). Check that your key may use this model from here, or change --model.",
)
NO_MODEL = Cause("fatal", "The model {label} was not found ({said}). Check the name in --model{or_address}.")
FILTERED = Cause("turn", "the provider's content filter refused the request ({said})")
DECLINED = Cause("turn", "the model refused: {said}")
MALFORMED = Cause("passing", "the model's reply failed the provider's own check ({said})")
STREAMED = Cause(
    "fatal", "{label} answered with an event stream, though none was asked for. Check --base-url."
)
PROXY_LOGIN = Cause("fatal", "A proxy on the way to {label} asks for a login ({said}).{proxy_hint}")
NO_TOOLS = Cause(
    "fatal",
    "{label} cannot call tools, which looking things up needs ({said}). "
    "Choose a model that can, or start again without --explore and give the files with -f.",
)
REJECTED = Cause("rejected", "{label} refused the request ({said}).")
LIMITED = Cause("limited", "{said}")
PASSING = Cause("passing", "{said}")

_BY_CODE = {
    r"json_validate_failed|tool_use_failed|output_parse_failed": MALFORMED,
    r"in_flight_budget": LIMITED,
    r"insufficient_(quota|balance)|(spend|usage)_limit|credit_balance|billing_|budget_exceeded": NO_CREDIT,
    r"PerDay": DAILY_QUOTA,
    r"context_length_exceeded|exceed_context_size": OVERFLOW,
    r"content_(filter|policy)": FILTERED,
    r"invalid_api_key|API_KEY_INVALID": BAD_KEY,
    r"model_(not_found|decommissioned)": NO_MODEL,
}
_BY_STATUS = {
    **dict.fromkeys((200, 408, 409, 498, *range(500, 600)), PASSING),
    **{400: REJECTED, 401: BAD_KEY, 402: NO_CREDIT, 403: DENIED, 404: NO_MODEL},
    **{407: PROXY_LOGIN, 413: OVERFLOW, 422: REJECTED, 429: LIMITED},
}
_BY_TYPE = {
    exceptions.ContextOverflowError: OVERFLOW,
    exceptions.ModelRefusalError: DECLINED,
    exceptions.ModelAuthenticationError: BAD_KEY,
    exceptions.ModelPermissionDeniedError: DENIED,
    exceptions.ModelNotFoundError: NO_MODEL,
    exceptions.ModelInvalidRequestError: REJECTED,
    exceptions.ModelRateLimitError: LIMITED,
    exceptions.ModelAPIError: PASSING,
}
# For causes that some providers give no code. Each is looked for only under statuses that leave it open.
_VAGUE = (None, 200, 400, 422)
_BY_WORDS = [
    (
        (*_VAGUE, 404, 500, 501),
        r"^(?!.*/v1/responses).*(?:(?:not|n't|found that) support\w* (?:\w+ )?(?:tool(?!.?choice)|function)"
        r"|(?:tools?|function)(?:.?(?:use|call\w*))?\W+(?:is |are )?(?:not (?:supported|enabled)|unsupported)"
        r"|tool.{0,30} requires --|(?:unknown|unrecognized|unsupported) \w[\w ]{0,30}\W+tools\b)",
        NO_TOOLS,
    ),
    (
        (*_VAGUE, 500),
        r"context (length|size|window)|prompt is too long|(maximum number of|too many) tokens|too long for",
        OVERFLOW,
    ),
    (
        (*_VAGUE, 403, 429),
        r"insufficient (quota|balance|credits?|funds)|credit balance|credits are depleted|key limit exceeded"
        r"|API usage limits|spend(ing)? (limit|cap)",
        NO_CREDIT,
    ),
    ((413, 429), r"tokens must be reduced|reduce your message size|metric: \S+ limit: 0\b", SMALL_QUOTA),
    ((429,), r"models-per-day|daily (quota|limit)", DAILY_QUOTA),
    ((*_VAGUE, 403), r"content (filter|policy|management)|was flagged|usage polic", FILTERED),
    (_VAGUE, r"(invalid|incorrect) api key|api key (not valid|expired)", BAD_KEY),
    ((403,), r"\bkey\b", BAD_KEY),
    (
        (*_VAGUE[1:], 404, 500),
        r"requested parameters|response_format|json_schema|structured.output|grammar",
        REJECTED,
    ),
    (_VAGUE, r"(invalid|unknown|valid) model|model.{0,80}(not found|not exist)", NO_MODEL),
]
# No provider has a code for it.
_NO_PICTURES = re.compile(
    r"(not support|unsupported|no endpoints|only supported|unknown variant).{0,60}"
    r"(image(?! format)|vision|multi-?modal)"
    r"|(image|vision|multi-?modal).{0,40}(not (supported|enabled)|only supported)"
    r"|not an? (multi-?modal|vision)|required for image input|content\W* must be a string",
    re.I,
)


@dataclass(repr=False)
class Service:
    """Who was called, as far as a message about a fault needs to know."""

    label: str
    key_hint: str = "Check the key that the model was built with."
    # Only an address that the user chose.
    address: str | None = None
    secret: str | None = None
    # If so, an exception that nothing explains is the client choking on a garbled reply.
    over_http: bool = False


def quotable(text: str, secret: str | None = None) -> str:
    """Another program's words, fit to store and print: some servers echo the key that they reject."""
    keys = {
        secret or "",
        *(value.strip() for name, value in os.environ.items() if _KEY_VARIABLE.search(name)),
    }
    for key in sorted(keys, key=len, reverse=True):
        if len(key) >= _SHORTEST_KEY:
            text = text.replace(key, "[key]")
    text, half = " ".join(text.encode(errors="replace").decode().split()), _LONGEST_REASON // 2
    return text if len(text) <= _LONGEST_REASON else f"{text[:half]} … {text[-half:]}"


def as_fault(error: Exception) -> Fault:
    """For an error in the caller's own code, which says nothing of a provider."""
    return error if isinstance(error, Fault) else Fault(quotable(f"{type(error).__name__}: {error}"), "turn")


def cause_of(complaint: Complaint) -> Cause | None:
    """By its code, else by its type or status. The provider's message can only narrow a status."""
    status, error, message = complaint.status, complaint.errors[0], complaint.message
    if complaint.streamed:
        return STREAMED
    if status == 402 and complaint.wait is not None:
        return LIMITED  # the credit is only held for calls in flight
    causes = [cause for code, cause in _BY_CODE.items() if re.search(code, complaint.codes)]
    # The other types only repeat a status. Google's client takes a 429 about tokens for an overflow.
    if not status or (isinstance(error, exceptions.ContextOverflowError) and status != 429):
        causes += [cause for kind, cause in _BY_TYPE.items() if isinstance(error, kind)]
    if status or not isinstance(error, exceptions.ModelError):
        causes += [
            cause for under, words, cause in _BY_WORDS if status in under and re.search(words, message, re.I)
        ]
    if DAILY_QUOTA in causes and SMALL_QUOTA in causes:
        return SMALL_QUOTA  # tomorrow's is no larger
    return causes[0] if causes else _BY_STATUS.get(status or 0)


def refuses_pictures(complaint: Complaint) -> bool:
    return bool(_NO_PICTURES.search(complaint.message))


def diagnose(complaint: Complaint, service: Service) -> Fault:
    status, detail = complaint.status, quotable(complaint.message, service.secret)
    if not (cause := cause_of(complaint)):
        if not status:
            return _without_answer(complaint, service, detail.rstrip("."))
        cause = REJECTED._replace(kind="fatal")
    text = cause.text.format(
        label=service.label,
        said=f"HTTP {status}: {detail}" if status and status != 200 else detail,
        key_hint=service.key_hint,
        proxy_hint=proxy_hint(),
        or_address=", and --base-url: an OpenAI-style one ends in /v1" if service.address else "",
    )
    fault = Fault(text, cause.kind, complaint.wait)
    fault.overflowed = cause is OVERFLOW
    return fault


def _without_answer(complaint: Complaint, service: Service, detail: str) -> Fault:
    error, where = complaint.errors[0], service.address or service.label
    kinds = " ".join(f"{type(cause).__module__}.{type(cause).__name__}" for cause in complaint.errors)
    if untrusted(complaint.errors):
        fix = "If your company has its own certificate authority, set SSL_CERT_FILE to its PEM file."
        return Fault(f"The certificate of {where} is not trusted. {fix}", "fatal")
    if _NO_CONNECTION.search(kinds):
        fix = "that the server is running, and check --base-url" if service.address else "your network"
        return Fault(f"Cannot reach {where} ({detail}). Check {fix}.{proxy_hint()}", "unreachable")
    if _DROPPED.search(kinds):
        return Fault(f"the connection dropped ({detail})", "passing")
    if service.over_http or getattr(error, "is_retryable", False):
        return Fault(f"the server's reply was not a chat completion ({detail})", "passing")
    return Fault(f"{type(error).__name__}: {detail}", "turn")
