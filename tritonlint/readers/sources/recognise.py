"""Tells Inductor's code from other Python, and Python from prose, without parsing."""

from __future__ import annotations

import keyword
import re

_GENERATED = re.compile(
    r"""\n(?:
        async_compile\.wait\(globals\(
      | \w+\ =\ torch\.[\w.]+\nasync_compile\ =\ AsyncCompile\(
      | \w+\ =\ (?:async_compile\.\w+|TritonCodeCache\.load|CppWrapperCodeCache\.\w+)\(
      | @triton_heuristics\.\w+\(
      | @(?:pointwise|reduction|persistent_reduction|template|foreach)\w*\(\s*(?:size_hints|num_stages|num_warps)
      | \ *def\ triton_(?:_?\d*|(?:poi|red|per|spl|tem|for|unk)_(?:fused\w*|\d+))\(
      | \ *def\ triton_\w+\(arg_[A-Z]
      | def\ \w+\(\s*(?:in_out|in|out)_ptr\d[^()]{0,4000}?\b[xr]numel\b
    )""",
    re.VERBOSE,
)
_CPP_WRAPPER = re.compile(
    r"::run_impl\(\s*(?:Aten|std::)|void inductor_entry_impl\(|\blaunchKernel\((?:kernels_?\.)?triton_"
)
_CALL = re.compile(r"\n *def (?:call|partition_\d+)\((?:self, )?args\):")
_WRAPPER_STEP = re.compile(
    r"\n +(?:buf\d+ = (?:empty_strided|reinterpret_tensor|torch\.ops\.|extern_kernels\.)|assert_size_stride\w*\("
    r"|args\.clear\(\)|\w+\.run\(.*stream=)"
)

_TARGET = r"[A-Za-z_][\w.]*"
_STATEMENT = re.compile(
    rf"""(?:
        import\ [\w.]+(?:\ as\ \w+)?(?:,\ ?[\w.]+)*\s*(?:$|[#;])
      | from\ [\w.]+\ import\ [\w(*]
      | (?:def\ \w+\ ?\(|class\ \w+[(:])
      | @\w+(?:\.\w|\()
      | (?:if|elif|while|with)\ (?:not\ )?
            (?:\(|{_TARGET}(?:[(\[]|(?=:)|\ (?:[=!<>]|is\ (?:not\ )?None|in\ |and\ |or\ |as\ )))[^#]*:\s*(?:$|\#)
      | for\ [\w,\ ()]{{1,200}}\ in\ [^#]*:\s*(?:$|\#)
      | (?:else|try|finally|except(?:\ {_TARGET}(?:\ as\ \w+)?)?):\s*(?:$|\#)
      | del\ \w+(?:,\ \w+)*\s*(?:$|[#;])
      | {_TARGET}(?:,\ ?{_TARGET})*,?(?:\[[^\]]*\])?(?:\ ?:\ ?tl\.constexpr)?\ ?[-+*|&]?=(?!=)
      | {_TARGET}\(
      | r?(?:'''|\"\"\")
      | [)\]}}]+\s*(?:$|[,:#])
      | (?:pass|\.\.\.)\s*$
    )""",
    re.VERBOSE,
)
_KEYWORDS = "|".join(keyword.kwlist)
_WORD = rf"(?!(?:{_KEYWORDS})\b)[A-Za-z]+"
# Python never has two plain words side by side.
_SENTENCE = re.compile(rf"{_WORD}(?:['\u2019][a-z]+)?[,:.]? {_WORD}(?:['\u2019][a-z]|[ .?!:]|$)")
_TWO_WORDS = re.compile(rf"(?<![\w.]){_WORD} {_WORD}\b")
_CONTRACTION = re.compile(r"[A-Za-z ,]*[A-Za-z]['\u2019](?:[stmd]|re|ve|ll)(?: |$)")
_STRING_OR_COMMENT = re.compile(r"""(?<!\w)[rbf]{0,2}(?:'[^']*'|"[^"]*")|#.*""")
_FIRST_LINE_OF_CODE = re.compile(r"^[ \t]*[^\s#].*", re.MULTILINE)
_INSPECTED_CHARACTERS = 2000


def is_generated(text: str) -> bool:
    """Return whether the text has a wrapper or a kernel in Inductor's spelling."""
    text = "\n" + text  # the patterns start with a line end, which searches much faster than ^
    return bool(_GENERATED.search(text) or (_CALL.search(text) and _WRAPPER_STEP.search(text))) or has_cpp_wrapper(text)


def has_cpp_wrapper(text: str) -> bool:
    """Return whether the text has a C++ wrapper, alone or in the Python module that builds it."""
    has_sign = "AtenTensorHandle" in text or "launchKernel(" in text
    return (has_sign and _CPP_WRAPPER.search(text) is not None) or "\ncpp_wrapper_src = " in text


def language_of(generated: str) -> str:
    return "cpp" if has_cpp_wrapper(generated) else "python"


def has_call_function(text: str) -> bool:
    return _CALL.search("\n" + text) is not None


def starts_wrapper(line: str) -> bool:
    return line.startswith(("# AOT ID: ", "from ctypes import c_void_p"))


def first_line_of_code(text: str) -> str:
    """Return the first line that is neither blank nor a comment."""
    match = _FIRST_LINE_OF_CODE.search(text)
    return match.group() if match else ""


def has_imports(text: str) -> bool:
    """Return whether the text starts as a whole module does: with imports, or with a string that precedes them."""
    return first_line_of_code(text).startswith(("import ", "from ", '"""', 'r"""'))


def is_statement(line: str) -> bool:
    """Return whether an unindented line can be Python at module level."""
    if not _STATEMENT.match(line):
        return False
    if len(line) > _INSPECTED_CHARACTERS or "'''" in line or '"""' in line:
        return True
    # Prose can start as a statement does. Two plain words, a backquote or an apostrophe within a word give it away.
    code = _STRING_OR_COMMENT.sub("0", line)
    return not _TWO_WORDS.search(code) and "`" not in code and not re.search(r"[a-z]{2}['\u2019][a-z]{1,2}\b", code)


def is_sentence(line: str) -> bool:
    """Return whether a line, without its indentation, is certainly prose."""
    start = line[:200]
    return bool(_CONTRACTION.match(start) or (_SENTENCE.match(start) and _TWO_WORDS.search(start)))
