"""Finds the Triton kernels in a generated module, and brings each to the form that the analysis takes."""

from __future__ import annotations

import builtins
import keyword
import re
from collections.abc import Mapping
from functools import lru_cache

import msgspec
from cachetools import LRUCache, cached

from tritonlint import limits
from tritonlint.core.graph.kernels import Kernel, KernelMeta
from tritonlint.core.language.definition import Definition
from tritonlint.core.language.text import KernelText, TopLevel, scope_of, words_in
from tritonlint.core.syntax.literals import Data, Key, as_mapping, read_literal
from tritonlint.core.syntax.outline import KERNEL_STRING, Embedding, Statement, outline
from tritonlint.places import Site
from tritonlint.readers.inductor import blocks, launches
from tritonlint.readers.inductor.conventions import InductorConventions, conventions_of
from tritonlint.readers.inductor.metadata import Decorator, Setting, heuristic_of, plain_values, read_decorator
from tritonlint.readers.inductor.releases import Release

_KERNEL_STRINGS = Embedding(
    re.compile(
        r"""(\w+) = (?:\(\s*)?(?:async_compile\.triton|TritonCodeCache\.load)\(\s*(?:['"]\w+['"],\s*)?r?('''|\"\"\")"""
    ),
    re.compile(r"async_compile\.wait\(|class Runner\b"),
)
_GENERATED_PARAMETER = re.compile(r"\b(?:(?:in|out|in_out)_ptr\d+|xnumel|arg_[A-Z]\w*)\b")
_USUAL_IMPORTS = frozenset({"tl", "triton", "libdevice", "tl_math", "triton_helpers", "math", "torch"})
# What differs between two copies of one kernel.
_INCIDENTAL = re.compile(r"filename=(?:__file__|os\.path\.join\(.*\))|'kernel_name': '\w+'")
_ALWAYS_DEFINED = frozenset({*dir(builtins), *keyword.kwlist, "__file__"})
_TUNING_OPTIONS = ("max_autotune", "max_autotune_pointwise", "coordinate_descent_tuning")


class GeneratedKernel(msgspec.Struct, frozen=True, eq=False):
    """One of Inductor's kernels, as the graph, the analysis and the front ends each need it."""

    kernel: Kernel
    definition: Definition
    decorator: Decorator

    def undefined_names(self) -> list[tuple[str, Site]]:
        """Lists the undefined names in its decorator, which Python evaluates when the kernel's module is loaded."""
        text, line = self.definition.text, heuristic_of(self.definition.text.main)
        # Only a string with the decorator's own import has kept its head.
        if not line or text.anchor.word != KERNEL_STRING or not text.scope.complete:
            return []
        unknown = self.decorator.names - text.scope.imported - text.scope.constants.keys() - _ALWAYS_DEFINED
        has_head = re.split(r"\W", line.code, maxsplit=1)[0] not in unknown
        return [(name, Site(line)) for name in sorted(unknown) if has_head and name not in text.scope.functions]


def outline_module(lines: list[str]) -> list[Statement]:
    return outline(lines, _KERNEL_STRINGS)


def find_kernels(block: list[Statement], excerpt: bool = False) -> tuple[list[KernelText], list[Statement]]:
    """Returns the module's kernels, and the kernel strings in which none was left. An excerpt may lack its head."""
    kernels, lost = [], []
    for string in (top for top in block if top.word == KERNEL_STRING):
        scope = scope_of(string.body, string.cut_off, _is_bare_kernel)
        if mains := _mains(scope) or list(scope.functions.values())[-1:]:
            # Only a kernel's string is sure to come with all of its own imports.
            main, presumed = mains[0], _USUAL_IMPORTS & scope.imported if scope.complete else _USUAL_IMPORTS
            cut_off = string.cut_off
            kernels.append(
                KernelText(string.text, main, scope, string, presumed, _settings(main, scope), cut_off, cut_off)
            )
        else:
            lost.append(string)
    # From torch 2.16 on, and in a kernel's own file, kernels are plain functions of the module.
    if any(statement.word == "def" and statement.name != "call" for statement in block):
        scope = scope_of(block, excerpt, _is_bare_kernel)
        last = block[-1] in scope.functions.values()
        for main in _mains(scope):
            anchor = main.decorators[0] if main.decorators else main
            kernels.append(
                KernelText(main.name, main, scope, anchor, _USUAL_IMPORTS, _settings(main, scope), False, last)
            )
    return kernels, lost


def is_all_of_its_string(kernel: KernelText) -> bool:
    """Whether a file with the text of the kernel's string would hold this kernel and no other."""
    return kernel.anchor.word == KERNEL_STRING and not kernel.cut_off and _mains(kernel.scope) == [kernel.main]


def _is_bare_kernel(function: Statement) -> bool:
    """Whether a function looks like a generated kernel whose decorators a traceback or a data set left out."""
    return bool(_GENERATED_PARAMETER.search(function.text)) and any("tl." in line.text for line in function.walk())


def _pinned(main: Statement, scope: TopLevel) -> Setting:
    """A module that tuned its kernels when it was written names each one's configuration."""
    if table := scope.constants.get("KERNEL_CONFIGS"):
        return plain_values(_table(table.text).get(main.name))
    return {}


@lru_cache(maxsize=8)
def _table(assignment: str) -> Mapping[Key, Data]:
    return as_mapping(read_literal(assignment.partition("=")[2].strip()))


def _settings(main: Statement, scope: TopLevel) -> str:
    """Spells all that a kernel's meaning depends on besides its functions, for its digest."""
    heuristic = heuristic_of(main)
    return _INCIDENTAL.sub("", heuristic.text) + str(_pinned(main, scope) or "") if heuristic else ""


def _mains(scope: TopLevel) -> list[Statement]:
    """Tells the kernels among a scope's functions from their helpers."""
    functions = scope.functions.values()
    decorated = [function for function in functions if heuristic_of(function)]
    others = (function for function in functions if function not in decorated)
    bare = [function for function in others if _GENERATED_PARAMETER.search(function.text)]
    if not bare:
        return decorated
    called = {word for function in functions for line in function.body for word in words_in(line)}
    uncalled = (function for function in bare if function.name not in called)
    # A template's helpers take its `arg_` parameters too, and it does not call them all.
    return decorated + [function for function in uncalled if not (decorated and "arg_" in function.text)]


def digests_in(text: str) -> list[str]:
    """Lists the digests of a module's kernels, or none if it is past a limit."""
    try:
        return [kernel.digest for kernel in find_kernels(outline_module(text.split("\n")))[0]]
    except limits.LimitExceeded:
        return []


def read_kernel(text: KernelText, newest: Release) -> GeneratedKernel:
    """Reads a kernel's declarations. `newest` is the last release that its module allows. Raises Unparsable."""
    decorator, meta, conventions = _declarations(text, newest)
    definition = Definition(text, meta, decorator.releases.dialect, conventions)
    return GeneratedKernel(Kernel(text.name, Site(text.main), meta), definition, decorator)


@cached(LRUCache(2000), key=lambda text, newest: (text.digest, newest.minor))
def _declarations(text: KernelText, newest: Release) -> tuple[Decorator, KernelMeta, InductorConventions]:
    decorator = read_decorator(text.main, newest, _pinned(text.main, text.scope))
    inductor, device = decorator.inductor, decorator.device
    mutated = inductor.get("mutated_arg_names")
    tuned = decorator.heuristic != "split_scan" or any(map(inductor.get, _TUNING_OPTIONS))
    # On ROCm, torch compiles the asserts out before Triton 3.7.
    on_rocm = (inductor.get("is_hip") or device.type == "hip") and decorator.releases.oldest.triton < (3, 7)
    choices = {name: values for name in decorator.constexprs if (values := blocks.choices(decorator, name))}
    meta = KernelMeta(
        params=decorator.params,
        constexprs=decorator.constexprs,
        signature=decorator.signature,
        choices=choices,
        compiled={name: block for name in choices if (block := blocks.compiled(decorator, name, choices[name]))},
        drops_failed_asserts=False,
        stated=decorator.stated,
        divisible_by_16=decorator.divisible_by_16,
        device_type=device.type,
        device_index=device.number,
        capability=device.capability,
        checks_asserts=inductor.get("assert_indirect_indexing") is not False and not on_rocm,
        tiled=decorator.is_tiled,
        is_template=decorator.heuristic == "template",
        expects_filled_empty=bool(inductor.get("are_deterministic_algorithms_enabled")),
        restored=tuple(map(str, mutated)) if type(mutated) is tuple and decorator.is_tiled else None,
        rarely_tuned="" if tuned else "this scan is autotuned only under max-autotune",
        needs_guard=device.type != "cpu",
        without_launch=launches.without_launch(decorator),
    )
    return decorator, meta, conventions_of(decorator)
