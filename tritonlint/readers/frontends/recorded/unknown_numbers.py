"""Takes the numbers out of a launch that was recorded on the mock GPU after the host had read an unknown value.

Its grid, its sizes and its integers may all be made of that value, so on a GPU they may be any others. What is left is
the kernel with the types of its arguments, and only what holds for all numbers is proved or reported.
"""

from __future__ import annotations

from msgspec.structs import replace

from tritonlint.readers.frontends.recorded.schema import (
    DescriptorRecord,
    Items,
    LaunchRecord,
    Number,
    Other,
    Plain,
    Real,
    TensorRecord,
    Value,
)


def without_numbers(record: LaunchRecord) -> LaunchRecord:
    configs = [
        replace(
            config,
            grid=(),
            arguments={name: _without_number(value) for name, value in config.arguments.items()},
            accepted=True,
            refused=None,
        )
        for config in record.configs
    ]
    return replace(record, configs=configs, storages=[])


def _without_number(value: Value) -> Value:
    if isinstance(value, Number):
        return Number(value.type)
    if isinstance(value, TensorRecord):
        return TensorRecord(value.dtype, declared=value.declared, pageable=value.pageable)
    if isinstance(value, Items):
        return replace(value, items=tuple(map(_without_number, value.items)))
    if isinstance(value, Real | DescriptorRecord) or (isinstance(value, Plain) and type(value.value) is int):
        return Other("unknown")
    return value
