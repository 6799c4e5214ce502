"""What the tests share. `scripts/test-bindings` builds what they need, and says where it is."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]
TOOLS = Path(os.environ["SPIRULA_TOOLS"])
SAXPY, SCALE = ROOT / "examples/saxpy.mlir", ROOT / "examples/scale.ll"


def python(*arguments, device="interpreter"):
    """What a new Python prints. Each driver brings a newer C++ library than the system's."""
    drivers = {
        "OCL_ICD_VENDORS": str(TOOLS / "opencl/etc/OpenCL/vendors"),
        "VK_ICD_FILENAMES": str(TOOLS / "vulkan/share/vulkan/icd.d"),
        "LD_PRELOAD": str(TOOLS / device / "lib/libstdc++.so.6"),
    }
    environment = os.environ | (drivers if device != "interpreter" else {})
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout
