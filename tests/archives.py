"""Packages and compiled artifacts, laid out as torch lays them out."""

import base64
import io
import zipfile
import zlib

MODEL = "model/data/aotinductor/model"


def package(members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        for name, contents in members.items():
            archive.writestr(zipfile.ZipInfo(name), contents, method)
    return data.getvalue()


def number(value):
    return value.to_bytes(8, "big")


def record(data):
    return number(len(data)) + data


def checked(data):
    return zlib.crc32(data).to_bytes(4, "big") + data


def bundle(pickles):
    """What `save_cache_artifacts` gives."""
    entries = b"".join(record(base64.b64encode(b"key")) + record(each) for each in pickles)
    return checked(number(1) + record(base64.b64encode(b"inductor")) + number(len(pickles)) + entries)


def standalone(pickles):
    """What `standalone_compile` saves with format="binary"."""
    return checked(b"".join(map(record, [b"CacheCompiledArtifact", b"k" * 32, b"a2V5", bundle(pickles)])))
