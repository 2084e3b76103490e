"""Packages and compiled artifacts, laid out as torch lays them out."""

import base64
import io
import zipfile
import zlib

MODEL = "model/data/aotinductor/model"


def package(members, method=zipfile.ZIP_STORED):
    """Return the bytes of a zip archive that holds `members`, a dict from names to contents."""
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        for name, contents in members.items():
            archive.writestr(zipfile.ZipInfo(name), contents, method)
    return data.getvalue()


def number(value):
    return value.to_bytes(8, "big")


def record(data):
    return number(len(data)) + data


def checked(data):
    """Put before `data` the checksum that torch's BytesWriter gives it."""
    return zlib.crc32(data).to_bytes(4, "big") + data


def bundle(pickles):
    """Return the bytes that `save_cache_artifacts` would give for these cache entries."""
    entries = b"".join(record(base64.b64encode(b"key")) + record(entry) for entry in pickles)
    return checked(number(1) + record(base64.b64encode(b"inductor")) + number(len(pickles)) + entries)


def standalone(pickles):
    """Return the bytes that `standalone_compile` would save for these cache entries, with format="binary"."""
    return checked(b"".join(map(record, [b"CacheCompiledArtifact", b"k" * 32, b"a2V5", bundle(pickles)])))
