"""Running kernels on NumPy arrays. NumPy is loaded on first use, so that compiling does not wait for it."""

import io
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native
from ._compiler import Compiler
from ._inputs import Source
from ._messages import Error, Note, notes_of

if TYPE_CHECKING:
    from numpy.typing import NDArray

Array: TypeAlias = "NDArray[Any]"
Size: TypeAlias = int | Sequence[int]


@dataclass(frozen=True)
class Local:
    """This many bytes of work-group memory."""

    size: int


@dataclass(frozen=True)
class Image:
    """An image in a stated format, such as "bgra,unorm8". A plain array is an image too."""

    array: Array
    format: str


@dataclass(frozen=True)
class Sampler:
    """A sampler, described by words such as "normalized,linear,repeat"."""

    description: str = ""


class Kernel:
    """A kernel that is ready on one device. It can be called any number of times, from any thread.

    `kernel` names it, if the source has several or is host code. The other keywords are those of `Compiler`.
    """

    def __init__(self, source: Source, kernel: str | None = None, device: str = "interpreter", **settings: Any) -> None:
        self._program = Compiler(kernel=kernel, **settings)._program(source, device, kernel)
        self.name: str = self._program.name()
        self.notes: list[Note] = notes_of(self._program.notes())

    def __call__(self, *arguments: object, global_size: Size, local_size: Size | None = None) -> None:
        """Runs it, and writes its results into the arrays among `arguments`. After an error none has changed."""
        import numpy

        arrays = [argument.array if isinstance(argument, Image) else argument for argument in arguments]
        spelt = [spell_argument(argument, arrays[:index]) for index, argument in enumerate(arguments)]
        local = None if local_size is None else dimensions(local_size)
        results, printed = self._program.run(spelt, dimensions(global_size), local)
        changes = []
        for index, file in results:
            array, result = arrays[index], numpy.load(io.BytesIO(file))
            if not isinstance(array, numpy.ndarray | numpy.generic):
                continue
            if result.astype(array.dtype).tobytes() != array.tobytes():
                if isinstance(array, numpy.generic) or not array.flags.writeable:
                    raise Error(f"the kernel `{self.name}` wrote to argument {index}, which is read-only")
                changes.append((array, result))
        for array, result in changes:
            array[...] = result
        sys.stdout.write(printed)


def dimensions(size: Size) -> list[int]:
    return [int(each) for each in size] if isinstance(size, Sequence) else [int(size)]


def spell_argument(argument: object, earlier: list[object]) -> tuple[str, bytes]:
    """`argument` as `spirula run --arg` takes it, and the content of the file that it names."""
    import numpy

    match argument:
        case Local(size):
            return f"local:{size}", b""
        case Sampler(description):
            return f"sampler:{description}", b""
        case Image(array, format):
            return f"image:{format}:array.npy", file_of(array, len(earlier))
        case numpy.ndarray():
            same = same_array(argument, earlier)
            return ("array.npy", file_of(argument, len(earlier))) if same is None else (f"same:{same}", b"")
        case numpy.void():
            return "array.npy", file_of(numpy.asarray(argument), len(earlier))
        case tuple() if argument and all(isinstance(lane, Real) for lane in argument):
            return ",".join(spell_argument(lane, [])[0] for lane in argument), b""
        case Integral() | numpy.bool_():
            return str(int(argument)), b""
        case Real():
            return repr(float(argument)), b""
    raise Error(
        f"argument {len(earlier)} is a {type(argument).__name__}: give a NumPy array, a number or a tuple of lanes"
    )


def same_array(array: Array, earlier: list[object]) -> int | None:
    """The position of the argument that is this very array. A device gets copies, which cannot overlap in part."""
    import numpy

    for index, other in enumerate(earlier):
        if isinstance(other, numpy.ndarray) and numpy.shares_memory(array, other):
            if array.__array_interface__ == other.__array_interface__:
                return index
            raise Error(f"arguments {index} and {len(earlier)} overlap: give the same array, or a copy")
    return None


def file_of(array: Array, position: int) -> bytes:
    import numpy

    if array.dtype.hasobject:
        raise Error(f"argument {position} holds Python objects: convert it with `astype`")
    file = io.BytesIO()
    numpy.save(file, array, allow_pickle=False)
    return file.getvalue()


def run(source: Source, *arguments: object, global_size: Size, local_size: Size | None = None, **settings: Any) -> None:
    """Compiles and runs a kernel once. The other keywords are those of `Kernel`."""
    Kernel(source, **settings)(*arguments, global_size=global_size, local_size=local_size)


def devices() -> dict[str, str]:
    """What `device=` may be, each with the device's own name."""
    return dict(_native.devices())
