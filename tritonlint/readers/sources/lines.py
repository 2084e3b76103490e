"""Collects the lines of one module, with where each came from."""

from __future__ import annotations

from tritonlint.readers.sources import limits
from tritonlint.readers.sources.document import Document
from tritonlint.readers.sources.recognise import has_imports, is_generated, language_of
from tritonlint.results import Skip

_BYTES_PER_LINE = 180  # a string object, an origin and two list slots


class Lines:
    """A module that is being collected. Past the limits it stops growing, and its result is a Skip."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.origins: list[tuple[int, int]] = []
        self._characters = 0
        self._is_too_large = False

    @property
    def memory(self) -> int:
        """An estimate of the bytes that the lines take."""
        return self._characters + _BYTES_PER_LINE * len(self.texts)

    def add(self, text: str, number: int, cut: int) -> None:
        """Add the text of the file's line `number`, from whose start `cut` characters were removed."""
        if self._characters > limits.MAX_MODULE_CHARACTERS or len(self.texts) >= limits.MAX_MODULE_LINES:
            self._is_too_large = True
        elif "\r" in text:  # Python would end the line there
            for part in text.split("\r"):
                self.add(part, number, cut)
                cut += len(part) + 1
        else:
            self.texts.append(text)
            self.origins.append((number, cut))
            self._characters += len(text) + 1

    def extend(self, other: Lines) -> None:
        for text, origin in zip(other.texts, other.origins, strict=True):
            self.add(text, *origin)
        self._is_too_large |= other._is_too_large

    def truncate(self, count: int) -> None:
        self._characters -= sum(len(text) + 1 for text in self.texts[count:])
        del self.texts[count:], self.origins[count:]

    def text(self) -> str:
        return "\n".join(self.texts) + "\n"

    def result(self, path: str, *, is_cut_off: bool = False) -> list[Document | Skip]:
        """Return the module as a list of one result, or an empty list if it is not generated code."""
        text = self.text()
        if not is_generated(text):
            return []
        if self._is_too_large:
            return [too_large(path, self.origins[0][0])]
        is_excerpt = is_cut_off or not has_imports(text)
        return [Document(path, text, self.origins, excerpt=is_excerpt, language=language_of(text))]


def too_large(path: str, line: int) -> Skip:
    limit = f"{limits.MAX_MODULE_CHARACTERS:,} characters or {limits.MAX_MODULE_LINES:,} lines"
    return Skip(path, f"the module at line {line} is past the limit of {limit}")
