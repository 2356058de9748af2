"""`--file`: files, folders and pipes as named texts and pictures, whole or not at all."""

import os
import stat
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from council_graph.debate.pictures import Picture, check_pictures
from council_graph.debate.request import SourceText
from council_graph.errors import CouncilInputError
from council_graph.sources.documents import MAX_DOCUMENT_BYTES, is_document, read_document
from council_graph.sources.folders import SECRET, walk
from council_graph.sources.pictures import MAX_PICTURE_BYTES, is_picture, read_picture
from council_graph.sources.plain import may_shrink, read_plain
from council_graph.sources.secrets import has_secret_name, private_key_line
from council_graph.sources.unusable import TooLong, Unusable, damaged, listed, printable

_STDIN = "stdin"
_HEAD_BYTES = 8192
_MAX_BYTES_PER_CHARACTER = 4
_MAX_SHRINKING_BYTES = 30_000_000
_MAX_FOLDER_ENTRIES = 20_000
_LARGEST_SHOWN = 5


@dataclass(frozen=True)
class Reading:
    texts: list[tuple[str, str]]
    """Each source's display name and text, in the order given."""
    notes: list[str]
    """Warnings for the user about what the council will not see."""
    pictures: dict[str, Picture] = field(default_factory=dict)
    """By name. Each is among `texts` too, with no text."""


@dataclass
class _Folder:
    name: str
    left_out: list[tuple[str, str]] = field(default_factory=list)  # name and reason
    has_text: bool = False


@dataclass
class _Source:
    name: str
    origin: Path | BinaryIO
    size: int | None = None  # in bytes; a pipe has none
    named: bool = False  # by the user, so that a fault is an error and not a note
    folders: list[_Folder] = field(default_factory=list)


def read_files(
    paths: Sequence[str | os.PathLike[str]], *, limit: int, stdin: BinaryIO | None = None
) -> Reading:
    """Read files, folders and "-" (`stdin`), refusing more than `limit` characters in all."""
    sources, folders = _find(paths, stdin)
    texts: list[tuple[str, str]] = []
    notes: list[str] = []
    pictures: dict[str, Picture] = {}
    total = 0
    for position, source in enumerate(sources):
        try:
            text, remarks = _read(source, limit)
        except Unusable as error:
            if source.named:
                raise
            for folder in source.folders:
                folder.left_out.append((source.name, error.reason))
            continue
        except TooLong as error:
            raise _over_limit(limit, texts, sources[position:], error.at_least) from None
        if isinstance(text, Picture):
            pictures[source.name], text = text, ""
            check_pictures(list(pictures.values()))
        texts.append((source.name, text))
        notes += remarks
        total += len(text)
        if total > limit:
            raise _over_limit(limit, texts, sources[position + 1 :])
        for folder in source.folders:
            folder.has_text = True

    names_read = {name for name, _ in texts}
    for folder in folders:
        omissions = _omissions(folder, names_read)
        if not folder.has_text:
            problem = f"The folder {folder.name} has no file to read. Name another folder, or a file."
            raise CouncilInputError(" ".join([problem, *omissions]))
        notes += omissions
    return Reading(texts, notes, pictures)


def read_upload(data: bytes, name: str, limit: int) -> tuple[SourceText, list[str]]:
    """A file that came as bytes. Its name is a label, and nothing on disk is looked at."""
    source = _Source(name, BytesIO(data), named=True)
    if has_secret_name(Path(name)):
        raise _named_like_secrets(name)
    if not data.strip():
        raise Unusable(f"{name} is empty. Save it, or leave it out.")
    try:
        content, notes = _read(source, limit)
    except TooLong as error:
        raise _over_limit(limit, [], [source], error.at_least) from None
    if isinstance(content, Picture):
        return SourceText(name=name, text="", picture=content), notes
    return SourceText(name=name, text=content), notes


def _find(
    paths: Sequence[str | os.PathLike[str]], stdin: BinaryIO | None
) -> tuple[list[_Source], list[_Folder]]:
    """Every source once, before any is read, so that a mistyped path fails without draining a pipe."""
    sources: dict[object, _Source] = {}
    folders: dict[object, _Folder] = {}

    def add(path: Path, status: os.stat_result) -> _Source:
        size = status.st_size if stat.S_ISREG(status.st_mode) else None
        return sources.setdefault(_identity(path, status), _Source(_display(path), path, size))

    for given in [os.fspath(path) for path in paths]:
        if given == "-":
            if stdin is None:
                raise CouncilInputError('"-" means standard input, and there is none here. Name a file.')
            sources.setdefault(_STDIN, _Source(_STDIN, stdin, named=True))
            continue
        path, status = _locate(given)
        if not stat.S_ISDIR(status.st_mode):
            add(path, status).named = True
        elif _identity(path, status) not in folders:
            folder = folders[_identity(path, status)] = _Folder(_display(path))
            for count, (relative, reason) in enumerate(walk(path), start=1):
                if count > _MAX_FOLDER_ENTRIES:
                    raise CouncilInputError(
                        f"The folder {folder.name} has more than {_MAX_FOLDER_ENTRIES:,} files. "
                        "Name the subfolders or files that matter."
                    )
                entry = path / relative
                if reason is None:
                    try:
                        add(entry, entry.stat()).folders.append(folder)
                    except OSError:
                        reason = "unreadable"
                if reason is not None:
                    folder.left_out.append((_display(entry) + "/" * os.path.isdir(entry), reason))  # noqa: PTH112
    return list(sources.values()), list(folders.values())


def _identity(path: Path, status: os.stat_result) -> object:
    # Some network drives give every file the number 0.
    return (status.st_dev, status.st_ino or os.path.realpath(path))


def _locate(given: str) -> tuple[Path, os.stat_result]:
    if not given:
        raise CouncilInputError("A file's path is empty. Name a file, a folder, or - for standard input.")
    if given.startswith(("http://", "https://")):
        raise CouncilInputError(f"{printable(given)} is a link. Save the page or document and give the file.")
    path = Path(given)
    try:
        path = Path(os.path.expanduser(path))  # noqa: PTH111
        return path, path.stat()
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise CouncilInputError(
            f"{printable(given)} does not exist. Check the path; the working folder is {Path.cwd()}."
        ) from None
    except OSError as error:
        raise _unreadable(printable(given[:200]), error) from error


def _display(path: Path) -> str:
    absolute = Path(os.path.abspath(path))  # noqa: PTH100
    here = Path.cwd()
    name = (absolute.relative_to(here) if absolute.is_relative_to(here) else absolute).as_posix()
    return f"./{name}" if name == _STDIN else printable(name)


def _unreadable(name: str, error: OSError) -> Unusable:
    return Unusable(f"Cannot read {name}: {error.strerror or error}. Check the file and its permissions.")


def _read(source: _Source, limit: int) -> tuple[str | Picture, list[str]]:
    name, origin = source.name, source.origin
    try:
        if isinstance(origin, Path):
            with origin.open("rb") as stream:
                text, notes = _read_stream(stream, source, limit)
        else:
            text, notes = _read_stream(origin, source, limit)
    except OSError as error:
        raise _unreadable(name, error) from error
    if isinstance(text, str) and not text.strip():
        fix = "Check the command that feeds it." if source.size is None else "Save it, or leave it out."
        raise Unusable(f"{name} is empty. {fix}", "empty")
    if isinstance(text, str) and (line := private_key_line(text)):
        raise Unusable(f"{name} holds a private key at line {line}. Give a copy without the key.", SECRET)
    if isinstance(origin, Path) and (has_secret_name(origin) or has_secret_name(origin.resolve())):
        raise _named_like_secrets(name)
    return text, notes


def _named_like_secrets(name: str) -> Unusable:
    return Unusable(
        f"{name} is named like a file of secrets, and sources are stored and sent to the model. "
        "Give a copy without the secrets, under another name.",
        SECRET,
    )


def _read_stream(stream: BinaryIO, source: _Source, limit: int) -> tuple[str | Picture, list[str]]:
    name, head = source.name, _take(stream, _HEAD_BYTES)
    if is_picture(head):
        if not source.named:  # a project's icons would be paid for in every call
            raise Unusable(f"{name} is a picture.", "pictures, which need their own -f")
        return read_picture(head + _take(stream, MAX_PICTURE_BYTES), name)
    if is_document(head, name):
        data = head + _take(stream, MAX_DOCUMENT_BYTES)
        if len(data) > MAX_DOCUMENT_BYTES:
            raise Unusable(
                f"{name} is over {MAX_DOCUMENT_BYTES // 10**6} MB, the most a document may be. "
                "Export it without its pictures, or in parts.",
                "documents too large to open",
            )
        return read_document(data, name, limit)
    if head and name.lower().endswith((".pdf", ".docx", ".pptx", ".xlsx")):
        raise damaged(name)
    if _is_binary(head):
        raise Unusable(
            f"{name} is binary. Give UTF-8 text, a PDF, Word, PowerPoint or Excel file, or a PNG, JPEG or WebP.",
            "binary",
        )
    most = (limit + 1) * _MAX_BYTES_PER_CHARACTER
    data = head + _take(stream, most) if len(head) == _HEAD_BYTES else head
    if len(data) > max(most, _HEAD_BYTES):
        if may_shrink(data, name):
            most = max(most, _MAX_SHRINKING_BYTES)
            data += _take(stream, most + 1 - len(data))
        if len(data) > most:
            raise TooLong(limit)
    return read_plain(data, name)


def _is_binary(head: bytes) -> bool:
    """Tells a video from an overlong text without reading either to its end."""
    return b"\0" in head and not head.startswith((BOM_UTF16_LE, BOM_UTF16_BE))


def _take(stream: BinaryIO, count: int) -> bytes:
    """`count` bytes, or all that are left: one read of a pipe may give fewer."""
    data = bytearray()
    while len(data) < count and (chunk := stream.read(min(count - len(data), 1 << 20))):
        data += chunk
    return bytes(data)


def _omissions(folder: _Folder, names_read: set[str]) -> list[str]:
    groups = defaultdict(list)
    for name, reason in folder.left_out:
        if name not in names_read:
            groups[reason].append(name)
    where = "the working folder" if folder.name == "." else folder.name
    return [f"Left out of {where} ({reason}): {listed(names)}." for reason, names in groups.items()]


def _over_limit(
    limit: int, texts: list[tuple[str, str]], unread: list[_Source], at_least: int | None = None
) -> CouncilInputError:
    """`at_least` is how far the first of `unread` had got, if reading stopped inside it."""
    sizes = [(len(text), f"{name} ({len(text):,} characters)") for name, text in texts]
    if at_least is not None and not _is_text_file(unread[0]):
        sizes.append((max(at_least, limit + 1), f"{unread[0].name} (over {limit:,} characters)"))
    on_disk = [source for source in unread if _is_text_file(source)]
    sizes += [(source.size or 0, f"{source.name} ({source.size:,} bytes)") for source in on_disk]
    total = sum(size for size, _ in sizes)
    how_sure = "at least " if len(on_disk) < len(unread) else "about " if on_disk else ""
    largest = ", ".join(label for _, label in sorted(sizes, reverse=True)[:_LARGEST_SHOWN])
    return CouncilInputError(
        f"The sources have {how_sure}{total:,} characters in all, which is {how_sure}{total - limit:,} over "
        f"the limit of {limit:,} characters. Largest: {largest}. "
        "Give fewer or shorter sources, or raise --max-source-chars."
    )


def _is_text_file(source: _Source) -> bool:
    """Whether its size on disk says how long its text is."""
    if isinstance(source.origin, Path) and source.size:
        with suppress(OSError), source.origin.open("rb") as stream:
            head = stream.read(_HEAD_BYTES)
            return not (_is_binary(head) or is_document(head, source.name) or may_shrink(head, source.name))
    return False
