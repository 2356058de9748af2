"""An explored file as text, just as `-f` would read it, with its secrets masked."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from threading import Thread

from council_graph.concurrency import once
from council_graph.errors import CouncilInputError
from council_graph.exploring.project import Entry, Refused
from council_graph.sources.documents import is_document
from council_graph.sources.files import read_files
from council_graph.sources.masking import mask_secrets
from council_graph.sources.plain import may_shrink
from council_graph.sources.secrets import private_key_line
from council_graph.sources.text import decode
from council_graph.sources.unusable import Unusable

# A text file over this is never held whole, but read in blocks.
BLOCK_BYTES = 2_000_000
_MOST_CHARACTERS = 4_000_000
_HEAD_BYTES = 8192


@once
def warm_up() -> Thread:
    """The rules for secrets take a second to compile, which can pass while a model thinks."""
    thread = Thread(target=lambda: masked(decode(b"a" * 40, ""), None))
    thread.start()
    return thread


def is_large(path: Path) -> bool:
    if path.stat().st_size <= BLOCK_BYTES:
        return False
    with path.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
    return not (b"\0" in head or is_document(head, path.name) or may_shrink(head, path.name))


def whole_text(entry: Entry, key: str | None) -> tuple[str, list[str]]:
    """With notes on what in it could not be read."""
    try:
        return _read(entry.path, _version(entry.path), key)
    except Unusable as error:
        raise Refused(f"{entry.name} cannot be read ({error.reason}).") from None
    except CouncilInputError:
        raise Refused(f"{entry.name} cannot be read: it has over {_MOST_CHARACTERS:,} characters.") from None


def blocks(entry: Entry, key: str | None) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, each with the number of its first. Pass what is shown of them through `masked`."""
    if not is_large(entry.path):
        yield 1, whole_text(entry, key)[0]
        return
    refuse_private_keys(entry)
    number = 1
    for block in _raw_blocks(entry.path):
        yield number, _decoded(block)
        number += block.count(b"\n")


def is_utf8(path: Path) -> bool:
    try:
        return all(block.decode() for block in _raw_blocks(path))
    except UnicodeError:
        return False


def _decoded(block: bytes) -> str:
    try:
        return block.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeError:
        return decode(block.replace(b"\0", b""), "")


def masked(text: str, key: str | None) -> str:
    return mask_secrets(text, "", key)[0]


def refuse_private_keys(large: Entry) -> None:
    if _holds_a_private_key(large.path, _version(large.path)):
        raise Refused(f"{large.name} cannot be read (possible secrets).")


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


@lru_cache(maxsize=32)
def _read(path: Path, version: object, key: str | None) -> tuple[str, list[str]]:
    reading = read_files([path], limit=_MOST_CHARACTERS)
    if reading.pictures:
        raise Unusable("", "a picture, which is seen only if the asker gives it as a source")
    return masked(reading.texts[0][1], key), reading.notes


@lru_cache(maxsize=256)
def _holds_a_private_key(path: Path, version: object) -> bool:
    tail = b""
    for block in _raw_blocks(path):
        if b"PRIVATE KEY" in (both := tail + block) and private_key_line(both.decode("latin-1")):
            return True
        tail = block[-_HEAD_BYTES:]
    return False


def _raw_blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        while block := stream.read(BLOCK_BYTES):
            yield block + stream.readline(BLOCK_BYTES)
