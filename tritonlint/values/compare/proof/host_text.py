"""Brings the host code of a wrapper to a list of tokens. All of it is kept, except what is listed here.

Left out are comments, Triton kernels, the benchmark, and the asserts of layouts that the graph has. An imported name is
replaced by what it stands for, and a generated one by the order in which it first occurs:

    from torch import empty_strided
    buf7 = empty_strided((8,), (1,))        gives        0 = torch.empty_strided ( ( 8 , ) , ( 1 , ) )
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from tritonlint.core.graph.events import AssertLayout, Input
from tritonlint.core.graph.graph import Graph
from tritonlint.core.language.text import scope_of
from tritonlint.core.syntax.outline import KERNEL_STRING, Statement
from tritonlint.core.syntax.tokens import WORDS
from tritonlint.readers.frontends.cpp.text import CppText
from tritonlint.readers.frontends.program import Program
from tritonlint.readers.inductor.kernels import outline_module

Line = tuple[str | int, ...]

_GENERATED_NAME = re.compile(
    r"(?:\w+_)?(?:buf|stream|var|int_array|var_array)_?\d+\w*|arg\d+_\d+|p?[su]\d+|(?:call_)?triton_[a-z]{3}_\w+"
)
_BENCHMARK = re.compile(r"def (?:get_args|benchmark_compiled_module)\(|if __name__ == ['\"]__main__['\"]:")
_ALIAS = re.compile(r"(\w+) = (torch(?:\.\w+)+)")
_IMPORT = re.compile(r"(?:from [\w.]+ )?import \w+(?:[\w.]|, | as )*")
_ASSERT_OF_LAYOUT = re.compile(
    r"assert_(?:size_stride(?:_grouped)?|tensor_metadata)\((\w+|\(\w[\w, ]*\)), (?:[^(]|(?<!\w)\()*\)"
)
_ASSERT_OF_ALIGNMENT = re.compile(r"assert_alignment\(buf\d+, 16(?:, '[\w.]+')?\)")
_MODULES_OF_ASSERTS = ("torch._C._dynamo.guards", "torch._inductor.runtime.runtime_utils")
_ONLY_DEFINES = re.compile(r"def |\w+ *(?::[^=]+)?= (?:[^(]*|(?:tl|triton\.language)\.constexpr\([^()]*\))$")
_COMPILES = re.compile(r"\w+ = async_compile\.triton\('(\w+)', ''''''(?:, device_str='cuda')?\)")
_SETS_DRIVER = "triton_helpers.set_driver_to_gpu()"
_CPP_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|\w+|[^\w\s]+')
_CPP_SOURCE = re.compile(r"""(?ms)^cpp_wrapper_src = \(?\s*r?('''|\"\"\").*?^\1$(?!\n?\)TRITON)""")
_RAW_STRING = re.compile(r'(?s)R"(\w{0,16})\(.*?\)\1"')
_FOLDER_OF_CUBIN = re.compile(r'"[^"]*/(?=\w+\.(?:cubin|hsaco|spv)")')


class _Names:
    """Numbers the generated names as they are met. Renaming all uses of a variable changes nothing."""

    def __init__(self, also: set[str]) -> None:
        self._also, self._numbers = also, dict[str, int]()

    def __call__(self, word: str) -> str | int:
        is_generated = word in self._also or _GENERATED_NAME.fullmatch(word)
        return self._numbers.setdefault(word, len(self._numbers)) if is_generated else word


def host_text(program: Program, graph: Graph) -> list[Line]:
    document = program.document
    if document.language != "cpp":
        return list(_PythonText(document.text, program, graph).lines())
    source = CppText(document.text)
    # Raw strings are blanked with the comments. Those that hold a kernel are compared as kernels.
    strings = [(found[0],) for found in _RAW_STRING.finditer(source.text) if "async_compile.triton(" not in found[0]]
    around = _CPP_SOURCE.sub("", source.text) if source.is_in_python else ""
    return [*cpp_lines(source.code), *strings, *_PythonText(around, program, graph).lines()]


def cpp_lines(code: str) -> Iterator[Line]:
    """Lines stay apart, since the preprocessor goes by them. A cubin goes by its name, a hash of its source."""
    names = _Names(set())
    for line in _FOLDER_OF_CUBIN.sub('"', code).split("\n"):
        if words := _CPP_TOKEN.findall(line):
            yield tuple(map(names, words))


class _PythonText:
    def __init__(self, text: str, program: Program, graph: Graph) -> None:
        self._lines = text.split("\n")
        self._block = outline_module(self._lines)
        self._asserts = Counter(check.site.statement.line for check in graph.all(AssertLayout))
        self._kernels = {kernel.name for kernel in program.definitions}
        self._functions = scope_of(self._block, excerpt=False).functions
        variables = {given.name for given in graph.all(Input) if not given.is_constant}
        self._names = _Names(variables | self._kernels)
        bound = [self._bound_by(top) for top in self._block]
        counts = Counter(name for name, _ in {pair for paths in bound for pair in paths.items()})
        counts.update(top.name for top in self._block if top.name)
        # A name that stands for two things in turn is not replaced, and the statements that bind it are kept.
        self._paths = {name: path for paths in bound for name, path in paths.items() if counts[name] == 1}

    @staticmethod
    def _bound_by(top: Statement) -> dict[str, str]:
        """Returns what each name stands for, if the statement does nothing but give names to things from outside."""
        if alias := _ALIAS.fullmatch(top.text):
            return {alias[1]: alias[2]}
        if not _IMPORT.fullmatch(top.text):
            return {}
        if top.word == "from" or " as " in top.text:
            return dict(scope_of([top], excerpt=False).origins)
        packages = (module.strip().partition(".")[0] for module in top.text.removeprefix("import ").split(","))
        return {package: f"import {package}" for package in packages}

    def lines(self) -> Iterator[Line]:
        for top in self._block:
            bound = self._bound_by(top)
            is_replaced = bound and bound.keys() <= self._paths.keys()
            is_docstring = WORDS.fullmatch(top.text) and top.text.lstrip("r")[:3] in ("'''", '"""')
            is_triton = self._functions.get(top.name) is top or top.text == _SETS_DRIVER
            if top.word == KERNEL_STRING:
                yield from self._around_kernel(top)
            elif not (is_replaced or is_docstring or is_triton or _BENCHMARK.match(top.text)):
                yield from self._statement(top, 0)

    def _around_kernel(self, string: Statement) -> Iterator[Line]:
        """Yields an unusual call that compiles a kernel's string, and all that its module does but define things."""
        functions = {statement.name for statement in string.body if statement.word == "def"}
        opening, closing = (self._lines[string.line - 1 + down] for down in (0, string.source.count("\n") + 1))
        call = _COMPILES.fullmatch(opening + closing)
        if not call or call[1] not in functions:
            yield (opening, closing)
        for statement in string.body:
            text = statement.text
            if not (_IMPORT.fullmatch(text) or _ONLY_DEFINES.match(text) or text == _SETS_DRIVER):
                yield from self._statement(statement, 1)

    def _statement(self, statement: Statement, depth: int) -> Iterator[Line]:
        text = statement.text
        layout = _ASSERT_OF_LAYOUT.fullmatch(text)
        # Each tensor that it names has an event, each time that it runs.
        events = self._asserts[statement.line]
        is_in_graph = layout and events and events % len(re.findall(r"\w+", layout[1])) == 0
        name = text.partition("(")[0]
        is_torchs = self._paths.get(name) in [f"{module}.{name}" for module in _MODULES_OF_ASSERTS]
        if is_torchs and (is_in_graph or _ASSERT_OF_ALIGNMENT.fullmatch(text)):
            return
        for line in (*statement.decorators, statement):
            yield self._tokens(line.text + line.source, depth)
        for inner in statement.body:
            yield from self._statement(inner, depth + 1)

    def _tokens(self, text: str, depth: int) -> Line:
        pieces = WORDS.split(text)  # punctuation and words by turns
        tokens: list[str | int] = [" " * depth, pieces[0].strip()]
        for before, word, after in zip(pieces[::2], pieces[1::2], pieces[2::2], strict=False):
            is_keyword = after.startswith("=") and not after.startswith("==") and bool(before)
            if word.startswith("#"):
                word = ""
            is_variable = not is_keyword and not before.rstrip().endswith(".")
            tokens += [self._names(self._paths.get(word, word)) if is_variable else word, " ".join(after.split())]
        return tuple(tokens)
