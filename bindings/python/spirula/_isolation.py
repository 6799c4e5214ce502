"""Reads an input in a process of its own, so that a crash of LLVM's or MLIR's reader ends only that."""

import pickle
import subprocess
import sys
from pathlib import Path

from . import _native
from ._messages import Error

CHILD = "import sys; sys.path.insert(0, sys.argv[1]); from spirula._isolation import serve; serve()"


def read(options: list[str], name: str, source: bytes) -> bytes:
    """`source` as printed IR, which spirula reads with no foreign code."""
    command = [sys.executable, "-c", CHILD, str(Path(__file__).parent.parent)]
    done = subprocess.run(command, input=pickle.dumps((options, name, source)), capture_output=True, check=False)
    if done.returncode != 0:
        said = done.stderr.decode(errors="replace").strip()
        raise Error(said or f"{name}: error: the reader ended with status {done.returncode}", "syntax", file=name)
    outcome: str | Error = pickle.loads(done.stdout)
    if isinstance(outcome, Error):
        raise outcome
    return outcome.encode()


def serve() -> None:
    options, name, source = pickle.load(sys.stdin.buffer)
    outcome: str | Error
    try:
        outcome = _native.Compiler(options, [], []).read_guarded(name, source)
    except Error as error:
        outcome = error
    pickle.dump(outcome, sys.stdout.buffer)
