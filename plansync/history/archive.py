"""The archive format: one day's files in a `.tar.gz`. The same files give the same bytes."""

import gzip
import io
import tarfile
import zlib
from collections.abc import Iterable, Mapping

from plansync.errors import InvalidInput
from plansync.history import records
from plansync.text import digest

_DAMAGE = (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile)


def fingerprint(checksums: Iterable[int]) -> str:
    return digest(str(sorted(set(checksums))))


def pack(members: Mapping[str, bytes]) -> bytes:
    """`members` are named `DAY/NAME`."""
    held = [data for name, data in members.items() if records.is_task_record(name)]
    # With this in the header, a summary can be checked against the archive without unpacking it.
    header = {
        "comment": fingerprint(
            zlib.crc32(part) for data in held for part in records.documents(data)
        )
    }
    out = io.BytesIO()
    with (
        gzip.GzipFile("", "wb", fileobj=out, mtime=0) as zipped,
        tarfile.open(None, "w", zipped, format=tarfile.PAX_FORMAT, pax_headers=header) as tar,
    ):
        for name in sorted(members):
            info = tarfile.TarInfo(name)
            info.size = len(members[name])
            tar.addfile(info, io.BytesIO(members[name]))
    return out.getvalue()


def unpack(data: bytes) -> dict[str, bytes]:
    """The members, in memory: no name in an archive is ever used as a path."""
    try:
        with tarfile.open(None, "r:", io.BytesIO(gzip.decompress(data))) as tar:
            return {
                info.name: file.read()
                for info in tar
                if info.isfile() and (file := tar.extractfile(info))
            }
    except _DAMAGE as error:
        raise InvalidInput(
            f"The archive is damaged ({error}). Restore it from git or a backup."
        ) from error


def stated_fingerprint(data: bytes) -> str | None:
    try:
        with tarfile.open(None, "r:", io.BytesIO(gzip.decompress(data))) as tar:
            return tar.pax_headers.get("comment")
    except _DAMAGE:
        return None


def combine(*sets: Mapping[str, bytes]) -> dict[str, bytes]:
    """Every file of these sets. Records of one name are joined; other files that differ both stay."""
    combined: dict[str, bytes] = {}
    for members in sets:
        for name, data in members.items():
            if name.endswith(".yaml"):
                combined[name] = records.union(combined.get(name, b""), data)
            else:
                combined[
                    name if combined.get(name, data) == data else f"{name}.{digest(data, 6)}"
                ] = data
    return combined
