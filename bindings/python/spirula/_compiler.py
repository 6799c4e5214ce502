"""Compiling, and checking rules."""

import html
import json
import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from . import _isolation, _native
from ._inputs import Option, Rules, Source, load, load_all, spell
from ._messages import Note, notes_of

# The options that change how an input is read, and so belong to the process that reads it.
READING_OPTIONS = {"bare_pointers"}


class Result:
    """A SPIR-V module. In a notebook it shows itself as the report page."""

    def __init__(self, compiler: _native.Compiler, name: str, source: bytes) -> None:
        self._compiler, self._input = compiler, (name, source)
        self._output = compiler.compile(name, source)
        self.binary: bytes = self._output.binary()

    @cached_property
    def assembly(self) -> str:
        return self._output.assembly()

    @cached_property
    def reflection(self) -> dict[str, Any]:
        """How a host passes each kernel's arguments."""
        data: dict[str, Any] = json.loads(self._compiler.reflect(*self._input) or "{}")
        return data

    @property
    def notes(self) -> list[Note]:
        """Warnings and remarks."""
        return [note for note in notes_of(self._output.notes()) if note.kind != "explanation"]

    @property
    def explanations(self) -> list[Note]:
        """What `explain=True` and `why_not=` ask for."""
        return [note for note in notes_of(self._output.notes()) if note.kind == "explanation"]

    def report(self) -> str:
        """The whole compile as one HTML page."""
        return self._compiler.report(*self._input)

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 40em; border: 0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.report())}"></iframe>'

    def __repr__(self) -> str:
        return f"<spirula.Result of {self._input[0]}: {len(self.binary)} bytes>"


class RuleVerdict(NamedTuple):
    """`verdict` is "proved", "tested", "unchecked" or "refuted". `detail` has the types tried, or a counterexample."""

    name: str
    verdict: str
    detail: str


class Compiler:
    """Settings for any number of compilations, on any number of threads.

    `rules` are rule texts or paths, and `link` libraries. With `isolate`, each input is read in a process of its own.
    The other keywords are the command's options.
    """

    def __init__(
        self,
        *,
        rules: "Rules | Sequence[Rules]" = (),
        link: "Source | Sequence[Source]" = (),
        isolate: bool = False,
        **options: Option,
    ) -> None:
        self._isolate = isolate
        self._reading_options = spell({key: options[key] for key in READING_OPTIONS & options.keys()})
        texts = [(name, text.decode()) for name, text in load_all(rules, "rules")]
        libraries = [self._read(*library) for library in load_all(link, "library")]
        self._compiler = _native.Compiler(spell(options), texts, libraries)

    def _read(self, name: str, source: bytes) -> tuple[str, bytes]:
        return name, _isolation.read(self._reading_options, name, source) if self._isolate else source

    def compile(self, source: Source, name: str = "<source>") -> Result:
        """`name` stands for a source that is no file in errors and notes."""
        return Result(self._compiler, *self._read(*load(source, name)))

    def check_rules(self, solver: "str | os.PathLike[str] | None" = "z3") -> list[RuleVerdict]:
        """Proves the added rules, or tests them where there is no solver."""
        return [RuleVerdict(*fields) for fields in self._compiler.check_rules(solver)]

    def _program(self, source: Source, device: str, kernel: str | None) -> _native.Program:
        return _native.Program(self._compiler, device, *self._read(*load(source, "<source>")), kernel)


def compile(source: Source, *, name: str = "<source>", **settings: Any) -> Result:
    """Compiles text, bytes, a path, or a module of llvmlite or MLIR. The keywords are those of `Compiler`."""
    return Compiler(**settings).compile(source, name)


def check_rules(rules: "Rules | Sequence[Rules]", solver: "str | os.PathLike[str] | None" = "z3") -> list[RuleVerdict]:
    """Proves rules, or tests them where there is no solver."""
    return Compiler(rules=rules).check_rules(solver)
