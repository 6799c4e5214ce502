"""A compiler from LLVM IR and MLIR to SPIR-V, which can also run its kernels."""

from ._compiler import Compiler, Result, RuleVerdict, check_rules, compile
from ._kernel import Image, Kernel, Local, Sampler, devices, run
from ._messages import Error, Note
from ._native import __version__

__all__ = [
    "Compiler",
    "Error",
    "Image",
    "Kernel",
    "Local",
    "Note",
    "Result",
    "RuleVerdict",
    "Sampler",
    "__version__",
    "check_rules",
    "compile",
    "devices",
    "run",
]
