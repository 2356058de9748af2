"""Saved mail as its reader saw it: who, when, the subject and the decoded body."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from email import message_from_bytes, policy
from email.message import EmailMessage
from typing import cast

from council_graph.debate.markup import read_html
from council_graph.errors import CouncilInputError
from council_graph.sources.folders import reason_by_name
from council_graph.sources.text import decode
from council_graph.sources.unusable import damaged, listed, printable

_SUFFIXES = (".eml", ".mbox", ".mht", ".mhtml")
_MAX_HEADER_BYTES = 100_000
_HEADERS = re.compile(rb"(?:From .+\n)?(?:[\w-]+:.*\n(?:[ \t].*\n)*+){3,}+")
_ENCODED = re.compile(rb"(?im)^content-(?:transfer-encoding: *(?:base64|quoted-printable)|type: *multipart/)")
_SENDER = re.compile(rb"(?im)^from:")
_NEXT_IN_MAILBOX = re.compile(rb"(?m)^From \S+ +\w{3} \w{3} .*\d{4}.*\n")


def is_mail(data: bytes, name: str) -> bool:
    """Under another name or in a pipe, only mail that cannot be read as it stands."""
    headers = _HEADERS.match(_tidy(data[:_MAX_HEADER_BYTES]))
    if name.lower().endswith(_SUFFIXES):
        return bool(headers)
    return bool(headers and _ENCODED.search(headers[0]) and _SENDER.search(headers[0]))


def read_mail(data: bytes, name: str) -> tuple[str, list[str]]:
    unread: list[str] = []
    data = _tidy(data)
    letters = _NEXT_IN_MAILBOX.split(data) if data.startswith(b"From ") else [data]
    try:
        messages = (message_from_bytes(letter, policy=policy.default) for letter in letters if letter)
        text = "\n\n".join(piece for message in messages for piece in _message(message, unread))
    except (CouncilInputError, ValueError, LookupError, AttributeError, RecursionError) as error:
        raise damaged(name) from error
    note = (
        f"{name} has attachments that are not read: {listed(unread)}. Save them, and give each as a source."
    )
    return text + "\n", [note] if unread else []


def _tidy(data: bytes) -> bytes:
    """A space on the line that ends the headers would make the body one of them."""
    return b"\n".join(line.rstrip() for line in data.removeprefix(BOM_UTF8).splitlines()) + b"\n"


def _message(message: EmailMessage, unread: list[str]) -> Iterator[str]:
    shown = ("From", "To", "Cc", "Date", "Subject")
    yield "\n".join(f"{header}: {message[header]}" for header in shown if message[header])
    yield from _content(message, unread)


def _content(part: EmailMessage, unread: list[str]) -> Iterator[str]:
    filename = printable(part.get_filename() or "")
    inner = cast(list[EmailMessage], part.get_payload()) if part.is_multipart() else []
    if part.get_content_type() == "multipart/alternative":
        # A mail program shows the last version. The plain one may be a stub, and cannot strike text out.
        inner = [child for child in inner if child.get_content_type() != "text/calendar"][-1:]
    if part.is_multipart():
        read = _message if part.get_content_maintype() == "message" else _content
        yield from (piece for child in inner for piece in read(child, unread))
    elif part.get_content_maintype() == "text" and not reason_by_name(filename):
        yield f"[Attachment: {filename}]\n{_text(part)}" if filename else _text(part)
    else:
        unread.append(filename or part.get_content_type())
        yield f"[Attachment, not read: {unread[-1]}]"


def _text(part: EmailMessage) -> str:
    # Mail that says Latin-1 or ASCII is often Windows-1252 or UTF-8.
    if part.get_content_charset("us-ascii") in ("us-ascii", "iso-8859-1", "utf-8", "unknown-8bit"):
        text = decode(cast(bytes, part.get_payload(decode=True)), "")
    else:
        text = part.get_content().replace("\r\n", "\n")
    return read_html(text) if part.get_content_subtype() == "html" else text.strip()
