"""Makes a program of one recorded launch: its tensors are the inputs, and its configs are the launch's variants."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace

import msgspec

from tritonlint.core.graph.builder import Builder, Variant
from tritonlint.core.graph.dtypes import BY_SIGNATURE, DType
from tritonlint.core.graph.events import Argument, Input
from tritonlint.core.graph.facts import LaunchFacts, Target, fixed_grid
from tritonlint.core.graph.kernels import Kernel, KernelMeta, Provenance
from tritonlint.core.graph.memory import Storage, Tensor
from tritonlint.core.language.definition import Definition
from tritonlint.core.language.dialect import Dialect
from tritonlint.core.syntax.outline import Statement
from tritonlint.places import Site
from tritonlint.readers.frontends.program import Program
from tritonlint.readers.frontends.recorded.contents import DTYPES, contents_of, targets_of
from tritonlint.readers.frontends.recorded.linker import Collage, Linker, digest_of
from tritonlint.readers.frontends.recorded.parameters import Parameters, Passed, constant_of, is_plain
from tritonlint.readers.frontends.recorded.schema import (
    DescriptorRecord,
    LaunchRecord,
    Number,
    Plain,
    SourceLine,
    TensorRecord,
    TunedConfig,
    decode,
)
from tritonlint.readers.frontends.recorded.unknown_numbers import without_numbers
from tritonlint.readers.sources.document import Document
from tritonlint.skips import Skips, Unreadable

_BYTE = BY_SIGNATURE["u8"]
_OWN_TUNER = "this takes its own kind of autotuner to time the configs, as Triton's does"


def read_record(document: Document, skips: Skips) -> list[Program]:
    record = decode(document.text)
    if isinstance(record, str):
        skips.add(1, record)
        return []
    if record.after_unknown_read:
        record = without_numbers(record)
    return [_Reader(record).program(document.path)]


class _Reader:
    """Builds the graph of one record. Raises Unreadable if its parts do not fit each other."""

    def __init__(self, record: LaunchRecord) -> None:
        self._record, self._collage, self._builder = record, Collage(), Builder()
        kernel, self._builder.graph.is_lone_launch = record.functions[0], True
        self._site = self._place(record.caller or SourceLine(kernel.path, kernel.line, kernel.source))
        self._storages = [Storage(None, False, storage.bytes, _BYTE) for storage in record.storages]
        self._tensors: dict[TensorRecord | DescriptorRecord, Tensor] = {}
        self._definitions: dict[Kernel, Definition] = {}
        self._configs = _launched_configs(record.configs)
        self._targets: tuple[Target, ...] = ()

    def program(self, path: str) -> Program:
        record = self._record
        # Configs that differ only in plain constants are variants of one launch.
        groups = defaultdict[str, list[TunedConfig]](list)
        for config in self._configs:
            kinds = [is_plain(value) or value for value in config.arguments.values()]
            groups[repr((kinds, config.refused))].append(config)
        tuned = {name for config in record.configs[1:] for name in config.arguments}
        for at, group in enumerate(groups.values()):
            self._launch(group, tuned, is_alternative=at > 0)
        user = f"{record.user.path}:{record.user.line}: {record.user.source.strip()}" if record.user else None
        digests = [digest_of(definition.text.main) for definition in self._definitions.values()][:1]
        document, origin = self._collage.document(path), Provenance(source=user)
        return Program(document, self._builder.graph, lambda _kernel, _launch: origin, digests, self._definitions)

    def _place(self, caller: SourceLine) -> Site:
        """Adds the line that made the launch to the collage, and returns its place."""
        line = caller.source.partition("\n")[0]
        text = line.lstrip()
        return Site(Statement(text, self._collage.add(caller, [line]), len(line) - len(text), ""))

    def _launch(self, configs: list[TunedConfig], tuned: set[str], is_alternative: bool) -> None:
        """Adds one launch for these configs, each of which has all of its arguments."""
        record, first = self._record, configs[0].arguments
        linker = Linker(record.functions, self._collage)
        parameters = Parameters(first, linker)
        plain = [name for name, value in first.items() if is_plain(value)]
        meta = KernelMeta(
            params=tuple(parameters.names),
            constexprs=frozenset(parameters.constexprs),
            signature={
                **dict.fromkeys(parameters.constexprs, "constexpr"),
                **{name: _declared(value) for name, value in parameters.passed.items()},
            },
            choices={name: () for name in plain if name in tuned},
            divisible_by_16=frozenset(
                name for name, value in parameters.passed.items() if getattr(value, "divisible_by_16", False)
            ),
            device_type=record.device,
            capability=record.capability,
            checks_asserts=record.debug,
            is_recorded=True,
            restored=record.tuner.restores if record.tuner else None,
            rarely_tuned="" if not record.tuner or record.tuner.is_tritons else _OWN_TUNER,
            pageable=tuple(name for name, value in parameters.passed.items() if getattr(value, "pageable", False)),
            baked_in=tuple(
                (name, repr(value.value), value.passed)
                for name, value in first.items()
                if isinstance(value, Plain) and value.passed
            ),
            without_launch=(LaunchFacts(launched=False),) * len(self._configs),
        )
        settings = repr(replace(meta, constexprs=frozenset(), divisible_by_16=frozenset()))
        settings += repr(sorted(meta.divisible_by_16))  # a set has no stable order
        text = linker.kernel(parameters.header, parameters.prologue, parameters.fixed, settings, configs[0].refused)
        if all(config.accepted for config in configs):
            text = replace(text, is_accepted=True, settings=f"{text.settings} accepted")
        kernel = Kernel(text.name, Site(text.main), meta)
        self._definitions[kernel] = Definition(text, meta, _dialect(record.triton))
        variants: list[Variant] = [
            (tuple((name, constant_of(config.arguments[name])) for name in plain), fixed_grid(config.grid))
            for config in configs
        ]
        self._targets = targets_of(record.storages, parameters.passed)
        given = {
            name: Argument(value.value if isinstance(value, Number) else self._tensor(name, value), self._site)
            for name, value in parameters.passed.items()
        }
        self._builder.launch(self._site, kernel, given, variants, is_alternative=is_alternative)

    def _tensor(self, name: str, value: TensorRecord | DescriptorRecord) -> Tensor:
        if value not in self._tensors:
            if isinstance(value, DescriptorRecord):
                layout = (value.shape, value.strides, value.block_shape)
                if len(set(map(len, layout))) > 1:
                    raise Unreadable(f"the parts of the descriptor {name} differ in rank")
                self._tensors[value] = replace(self._tensor(name, value.base), descriptor=layout)
            else:
                self._tensors[value] = self._view(value)
                self._builder.add(Input, self._site, name, self._tensors[value], False)
        return self._tensors[value]

    def _view(self, view: TensorRecord) -> Tensor:
        dtype = _viewed_as(view)
        if view.storage is None or dtype is None or view.start % dtype.size:
            return Tensor(dtype=dtype)
        if view.storage >= len(self._storages) or len(view.shape or ()) != len(view.strides or ()):
            raise Unreadable("a tensor does not fit its storage")
        tensor = Tensor(self._storages[view.storage], view.shape, view.strides, view.start // dtype.size, dtype)
        storage = self._record.storages[view.storage]
        if storage.contents and DTYPES.get(storage.contents.dtype) is dtype:
            tensor.contents = contents_of(storage.contents, storage.bytes)._replace(targets=self._targets)
        return tensor


def _declared(value: Passed) -> str:
    """Spells an argument's type as a kernel's signature does."""
    if isinstance(value, Number):
        return "i1" if value.type == "u1" else value.type
    view = value.base if isinstance(value, DescriptorRecord) else value
    element = view.declared or view.dtype
    element = DTYPES[element].name if element in DTYPES else element
    return f"tensordesc<{element}{list(value.block_shape)}>" if isinstance(value, DescriptorRecord) else f"*{element}"


def _viewed_as(view: TensorRecord) -> DType | None:
    """Returns a tensor's type, or the declared one where that cannot be a slip: for raw bytes, or for another sign."""
    own, declared = DTYPES.get(view.dtype), DTYPES.get(view.declared or "")
    if not own or not declared or not own.is_integer:
        return own
    return declared if own.size == 1 or (declared.is_integer and declared.size == own.size) else own


def _launched_configs(configs: list[TunedConfig]) -> list[TunedConfig]:
    """Returns each config with all of its arguments. A tuner passes over those whose static assert fails, if it can."""
    first = configs[0].arguments
    kept = [config for config in configs if not config.refused or config.refused.error != "CompileTimeAssertionFailure"]
    return [
        msgspec.structs.replace(config, arguments={name: config.arguments.get(name, first[name]) for name in first})
        for config in kept or configs[:1]
    ]


def _dialect(version: str) -> Dialect:
    major, minor = map(int, re.findall(r"\d+", version)[:2])
    return Dialect((major, minor), (major, minor))
