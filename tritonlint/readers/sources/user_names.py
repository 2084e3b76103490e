"""Reads the user's names that `tritonlint run` noted beside a wrapper. `capture/user_names.py` writes them."""

from __future__ import annotations

import re
from contextlib import suppress

import msgspec

from tritonlint.capture.user_names import SUFFIX
from tritonlint.readers.sources.files import open_regular

_LARGEST_FILE_BYTES = 1 << 20
_LONGEST_NAME = 120
_LOCAL = re.compile(r"""^[LG]\[['"](\w+)['"]\]""")
_AXIS = re.compile(r"\.size\(\)\[(\d+)\]$")


class _Size(msgspec.Struct):
    sources: list[str] = []  # as torch spells them, such as `L['x'].size()[0]`
    dims: list[str] = []  # the names of an export's `Dim`s


class UserNames(msgspec.Struct):
    sizes: dict[str, _Size] = {}
    caller: tuple[str, int, str] | None = None  # the file, line and code that started the compilation

    def spellings(self) -> tuple[tuple[str, tuple[str, ...]], ...]:
        """List each symbol with its names as a user writes them, such as `batch` and `x.shape[0]`, the best first."""
        listed = []
        for symbol, size in self.sizes.items():
            sources = [
                _AXIS.sub(r".shape[\1]", _LOCAL.sub(r"\1", source)) for source in size.sources if _LOCAL.match(source)
            ]
            # A dimension reads better than a stride or a number that was worked out from it.
            names = [*size.dims, *sorted(sources, key=lambda name: ".shape[" not in name)]
            listed.append((symbol, tuple(dict.fromkeys(name for name in names if len(name) <= _LONGEST_NAME))))
        return tuple(listed)


def read_user_names(wrapper: str) -> UserNames:
    """Return what was noted for the wrapper at this path. Without it, sizes only have the wrapper's names."""
    with suppress(OSError, ValueError, msgspec.DecodeError), open_regular(wrapper + SUFFIX) as file:
        return msgspec.json.decode(file.read(_LARGEST_FILE_BYTES), type=UserNames)
    return UserNames()
