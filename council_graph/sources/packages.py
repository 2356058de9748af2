"""An Office file is a zip archive of parts. No reader sees it before its size has been checked."""

import io
import zipfile

from council_graph.sources.unusable import damaged, encrypted, too_large

Parts = dict[str, bytes]

_MAX_UNPACKED_BYTES = 200_000_000
_MAX_XML_BYTES = 30_000_000
_XML = (".xml", ".rels")


def unpack(data: bytes, name: str) -> Parts:
    """Each part by its path. Only XML is inflated, and no further than the size that was checked."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = archive.infolist()
        total = sum(entry.file_size for entry in entries)
        xml = [entry for entry in entries if entry.filename.endswith(_XML)]
        if total > _MAX_UNPACKED_BYTES or sum(entry.file_size for entry in xml) > _MAX_XML_BYTES:
            raise too_large(name, f"unpacks to {total / 1e6:,.0f} MB")
        parts = dict.fromkeys(archive.namelist(), b"\0")  # so that a picture keeps its place in the text
        for entry in xml:
            if entry.flag_bits & 1:
                raise encrypted(name)
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise damaged(name)
            with archive.open(entry) as stream:
                parts[entry.filename] = stream.read(entry.file_size)
    return parts


def pack(parts: Parts) -> bytes:
    package = io.BytesIO()
    with zipfile.ZipFile(package, "w") as archive:
        for path, content in parts.items():
            archive.writestr(path, content)
    return package.getvalue()
