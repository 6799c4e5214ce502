import numpy
import pytest

import spirula
from support import ROOT, SAXPY, SCALE, python


@pytest.fixture(scope="module")
def saxpy():
    return spirula.Kernel(SAXPY)


def floats(*numbers):
    return numpy.array(numbers, numpy.float32)


def test_results_are_written_in_place(saxpy):
    x, y = floats(1, 2), floats(10, 10)
    x.flags.writeable = False
    saxpy(2, x, y, global_size=2)
    saxpy(numpy.float32(0.5), x, y, global_size=(2,), local_size=1)
    assert y.tolist() == [12.5, 15]


def test_arrays_of_any_layout_are_read_rightly(saxpy):
    x = numpy.asfortranarray(floats(1, 2, 3, 4).reshape(2, 2))
    room = numpy.zeros(8, ">f4")
    saxpy(1, x, room[::-2], global_size=4)
    assert room.tolist() == [0, 4, 0, 3, 0, 2, 0, 1]


def test_one_array_may_be_two_arguments(saxpy):
    x = floats(1, 2, 3)
    saxpy(2, x, x, global_size=3)
    assert x.tolist() == [3, 6, 9]
    with pytest.raises(spirula.Error, match="arguments 1 and 2 overlap"):
        saxpy(2, x[:2], x[1:], global_size=2)


def test_what_would_be_misread_or_lost_is_refused(saxpy):
    y, fixed = floats(0), floats(0)
    fixed.flags.writeable = False
    for arguments, message in [
        ((2, numpy.ones(1), y), "f64"),
        ((2, numpy.ones(1, numpy.int32), y), "i32"),
        ((2, [1.0], y), "argument 1 is a list"),
        ((2, numpy.array([None]), y), "Python objects"),
        ((2, floats(1)), "3"),
        ((2, floats(1), fixed), "read-only"),
    ]:
        with pytest.raises(spirula.Error, match=message):
            saxpy(*arguments, global_size=1)
    assert y[0] == 0


def test_a_fault_is_an_exception_and_changes_nothing():
    data = numpy.ones(2, numpy.int32)
    with pytest.raises(spirula.Error, match="bounds"):
        spirula.run(SCALE, data, global_size=3)
    assert data.tolist() == [1, 1]


@pytest.mark.parametrize("device", ["interpreter", "opencl", "vulkan"])
def test_the_example_language_runs(device):
    assert python(ROOT / "examples/python/kernel_language.py", device, device=device) == "[20  5  3  1]\n"
