"""The time that the Python package takes to compile a small kernel from text."""

import statistics
import timeit
from pathlib import Path

import spirula

text = (Path(__file__).parent.parent / "examples/scale.ll").read_text()
times = timeit.repeat(lambda: spirula.compile(text), number=1, repeat=500)
print(f"examples/scale.ll from Python text to bytes: {1000 * statistics.median(times):.2f} ms (median)")
