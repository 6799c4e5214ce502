"""Both libraries live in a process that has another LLVM, whichever is loaded first."""

import os
import subprocess

import pytest

from spirula import _native
from support import SAXPY, SCALE, python

C_LIBRARY = os.environ["SPIRULA_C_LIBRARY"]

USE_SPIRULA = {
    "python": f"""
import pathlib, spirula
assert all(spirula.compile(pathlib.Path(path)).binary for path in {[str(SCALE), str(SAXPY)]})
""",
    "c": f"""
import ctypes
ours = ctypes.CDLL({C_LIBRARY!r}, ctypes.RTLD_GLOBAL)
ours.spirula_compile.restype = ctypes.c_void_p
source = open({str(SCALE)!r}, "rb").read()
result = ours.spirula_compile(None, b"scale.ll", source, ctypes.c_size_t(len(source)))
assert ours.spirula_result_status(ctypes.c_void_p(result)) == 0
""",
}

# spirula turns off its own LLVM's dropping of outdated debug information. Each of these checks that its LLVM still drops.
OUTDATED = """
outdated = '!llvm.dbg.cu = !{!0}\\n!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !DIFile(filename: "a", directory: ""))'
"""
USE_OTHER = {
    "llvmlite": f"""{OUTDATED}
import llvmlite.binding
assert "DICompileUnit" not in str(llvmlite.binding.parse_assembly(outdated))
""",
    "shared": f"""{OUTDATED}
import ctypes
other, handle = ctypes.CDLL("libLLVM-22.so", ctypes.RTLD_GLOBAL), ctypes.c_void_p
other.LLVMContextCreate.restype = other.LLVMCreateMemoryBufferWithMemoryRangeCopy.restype = handle
other.LLVMPrintModuleToString.restype = ctypes.c_char_p
buffer = other.LLVMCreateMemoryBufferWithMemoryRangeCopy(outdated.encode(), ctypes.c_size_t(len(outdated)), b"")
module = handle()
assert other.LLVMParseIRInContext2(handle(other.LLVMContextCreate()), handle(buffer), ctypes.byref(module), None) == 0
assert b"DICompileUnit" not in other.LLVMPrintModuleToString(module)
""",
}


@pytest.mark.parametrize("ours", USE_SPIRULA)
@pytest.mark.parametrize("other", USE_OTHER)
def test_another_llvm_keeps_its_settings(ours, other):
    for first, second in [(USE_SPIRULA[ours], USE_OTHER[other]), (USE_OTHER[other], USE_SPIRULA[ours])]:
        assert python("-c", first + second + first + second + "print('done')") == "done\n"


def symbols(library, which):
    listed = subprocess.run(["nm", "-D", which, library], capture_output=True, text=True, check=True).stdout
    return {line.split()[-1].split("@")[0] for line in listed.splitlines()}


@pytest.mark.parametrize(("library", "prefix"), [(_native.__file__, "PyInit_"), (C_LIBRARY, "spirula_")])
def test_nothing_else_is_exported_and_no_llvm_is_imported(library, prefix):
    assert [name for name in symbols(library, "--defined-only") if not name.startswith(prefix)] == []
    imported = symbols(library, "--undefined-only")
    assert "malloc" in imported
    assert [name for name in imported if "llvm" in name.lower() or "mlir" in name.lower()] == []
