"""Errors and notes."""

from collections.abc import Iterable
from dataclasses import dataclass


class Error(Exception):
    """Why an input, an option or a launch was refused, or the fault that the interpreter found.

    `kind` is "syntax", "invalid", "unsupported", "limit", "io", "usage" or "internal". A line or column that is not
    known is 0.
    """

    def __init__(
        self,
        text: str,
        kind: str = "usage",
        message: str | None = None,
        help: str | None = None,
        file: str | None = None,
        line: int = 0,
        column: int = 0,
    ) -> None:
        super().__init__(text)
        self.kind = kind
        self.message = text if message is None else message
        self.help = help
        self.file = file
        self.line = line
        self.column = column


@dataclass(frozen=True)
class Note:
    """What the compiler says besides errors. `kind` is "warning", "remark" or "explanation"."""

    kind: str
    message: str
    text: str
    file: str | None
    line: int
    column: int

    def __str__(self) -> str:
        return self.text


def notes_of(fields: Iterable[tuple[str, str, str, tuple[str | None, int, int]]]) -> list[Note]:
    return [Note(kind, message, text, *position) for kind, message, text, position in fields]
