"""Sources as bytes, and keywords as the command's options."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

from ._messages import Error


@runtime_checkable
class LlvmliteModule(Protocol):
    """`llvmlite.ir.Module` or `llvmlite.binding.ModuleRef`."""

    @property
    def triple(self) -> str: ...


@runtime_checkable
class MlirModule(Protocol):
    """A module or an operation of MLIR's bindings."""

    @property
    def operation(self) -> Any: ...


Source: TypeAlias = "str | bytes | bytearray | memoryview | os.PathLike[str] | LlvmliteModule | MlirModule"
Rules: TypeAlias = "str | os.PathLike[str]"
Option: TypeAlias = "bool | int | str | os.PathLike[str] | Sequence[int | str] | Mapping[str, int] | None"

# The options that take several numbers as one value. Any other takes a sequence by being repeated.
LISTS_OF_NUMBERS = {"workgroup_size"}


def load(source: Source, name: str) -> tuple[str, bytes]:
    """The name of `source` in diagnostics, which is `name` unless it is a file, and its bytes."""
    if isinstance(source, str):
        return name, source.encode()
    if isinstance(source, bytes | bytearray | memoryview):
        return name, bytes(source)
    if isinstance(source, os.PathLike):
        return os.fspath(source), Path(source).read_bytes()
    if isinstance(source, LlvmliteModule):
        return name, str(source).encode()
    if isinstance(source, MlirModule):
        return name, str(source.operation.get_asm(enable_debug_info=True)).encode()
    raise Error(f"a source is text, bytes, a path, or a module of llvmlite or MLIR, not {type(source).__name__}")


def load_all(sources: "Source | Sequence[Source]", noun: str) -> list[tuple[str, bytes]]:
    each = sources if isinstance(sources, list | tuple) else [sources]
    return [load(source, f"<{noun} {number}>") for number, source in enumerate(each, 1)]  # type: ignore[arg-type]


def spell(options: Mapping[str, Option]) -> list[str]:
    """`spirv_ext="all"` is `--spirv-ext=all`, and `O=2` is `-O2`."""
    words = []
    for key, value in options.items():
        flag = f"-{key}" if len(key) == 1 else f"--{key.replace('_', '-')}"
        if value is None or value is False:
            continue
        if value is True:
            words.append(flag)
        elif isinstance(value, Mapping):
            words += [f"{flag}={name}={number}" for name, number in value.items()]
        elif isinstance(value, str | int | os.PathLike):
            words.append(f"{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}")
        elif key in LISTS_OF_NUMBERS:
            words.append(f"{flag}={','.join(map(str, value))}")
        else:
            words += [f"{flag}={item}" for item in value]
    return words
