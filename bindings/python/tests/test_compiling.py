import html
import pickle
import re
import subprocess
import sys
import threading

import llvmlite.binding
import pytest

import spirula
from support import ROOT, SAXPY, SCALE, python

NINE = "(rule nine (spv.IMul ?x 9) (spv.IAdd (spv.ShiftLeftLogical ?x 3) ?x))"


def test_every_kind_of_source_gives_the_same_kernel():
    parsed = llvmlite.binding.parse_assembly(SCALE.read_text())
    sources = [SCALE, SCALE.read_text(), SCALE.read_bytes(), memoryview(parsed.as_bitcode()), parsed]
    for source in sources:
        assert re.search(r'OpEntryPoint Kernel \S+ "scale"(.|\n)*OpIMul', spirula.compile(source).assembly)
    with pytest.raises(spirula.Error, match="not int"):
        spirula.compile(3)


def test_a_module_of_the_mlir_bindings_keeps_its_locations():
    from jaxlib.mlir import ir

    with ir.Context() as context:
        context.allow_unregistered_dialects = True
        function = '"llvm.func"() <{sym_name = "f", function_type = !llvm.func<void ()>}> ({ %s }) : () -> ()'
        end = '"llvm.return"() : () -> ()'
        assert '"f" Export' in spirula.compile(ir.Module.parse(function % end)).assembly
        with pytest.raises(spirula.Error) as caught:
            spirula.compile(ir.Module.parse(function % f'"nowhere.op"() : () -> () loc("mine.py":7:1)\n{end}'))
    assert (caught.value.file, caught.value.line) == ("mine.py", 7)


def test_keywords_are_the_options_of_the_command():
    assert "OpFmaKHR" in spirula.compile(SAXPY, spirv_ext=["+SPV_KHR_fma"], O=2, jobs=1, explain=False).assembly
    shader = spirula.compile(SCALE, target="vulkan", workgroup_size=(8, 2))
    assert "LocalSize 8 2 1" in shader.assembly
    assert shader.reflection["kernels"][0]["name"] == "scale"
    with pytest.raises(spirula.Error, match="--target") as caught:
        spirula.compile(SCALE, tagret="vulkan")
    assert caught.value.kind == "usage"


def test_an_error_has_its_place():
    with pytest.raises(spirula.Error) as caught:
        spirula.compile("define void @f() {\n  frobnicate\n}", name="mine.ll")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.kind, error.file, error.line) == ("syntax", "mine.ll", 2)
    assert str(error).startswith(f"mine.ll:2:3: error: {error.message}")


def test_rules_are_added_checked_and_asked_why_not():
    applied = spirula.compile(SCALE, rules=NINE, cost={"spv.IMul": 100}, explain=True)
    assert "OpIMul" not in applied.assembly
    assert any("nine" in note.message for note in applied.explanations)
    assert [note.kind for note in spirula.compile(SCALE, rules=NINE, cost={"spv.IMul": 0}).notes] == ["remark"]
    unused = spirula.compile(SCALE, rules=NINE, cost={"spv.IMul": 0}, why_not="nine")
    assert any("cost" in note.message for note in unused.explanations)
    verdicts = spirula.check_rules([ROOT / "examples/times-nine.rules", NINE.replace("3", "2")])
    assert [(each.name, each.verdict) for each in verdicts] == [("times-nine", "proved"), ("nine", "refuted")]


def test_a_library_is_linked():
    caller = "declare void @f()\ndefine spir_kernel void @k() {\n  call void @f()\n  ret void\n}"
    for isolate in (False, True):
        linked = spirula.compile(caller, link="define void @f() {\n  ret void\n}", isolate=isolate)
        assert "Import" not in linked.assembly


def test_a_result_shows_itself_as_the_report():
    result = spirula.compile(SCALE, name="<script>")
    assert "lower-operations" in result.report()
    assert html.unescape(re.search('srcdoc="([^"]*)"', result._repr_html_())[1]).startswith("<!")


def test_isolation_survives_damaged_bitcode():
    whole = subprocess.run(["llvm-as-22", SCALE, "-o", "-"], capture_output=True, check=True).stdout
    assert "OpIMul" in spirula.compile(whole, isolate=True).assembly
    refused = 0
    for position in range(40, 1240, 100):
        try:
            spirula.compile(whole[:position] + b"\xff\xff" + whole[position + 2 :], name="bad.bc", isolate=True)
        except spirula.Error as error:
            refused += error.file == "bad.bc"
    assert refused > 0


def test_other_threads_run_during_a_compilation():
    steps = "".join(f"%v{n + 1} = xor i32 %v{n}, {n}\n" for n in range(5000))
    source, compiler = f"define i32 @f(i32 %v0) {{\n{steps}ret i32 %v5000\n}}".encode(), spirula.Compiler()
    events = []
    worker = threading.Thread(target=lambda: events.append(compiler.compile(source)))
    interval = sys.getswitchinterval()
    # No thread is made to give way, so this one goes on only if the worker lets go of the lock itself.
    sys.setswitchinterval(1000)
    try:
        worker.start()
        events.append("during")
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert events[0] == "during"


def test_the_package_is_the_command_too():
    assert "OpEntryPoint" in python("-m", "spirula", "compile", SCALE, "-S", "-o", "-")
    assert (
        subprocess.run([sys.executable, "-m", "spirula", "compile"], capture_output=True, check=False).returncode == 2
    )


def test_the_page_runs():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert python("-c", f"import os; os.chdir({str(ROOT)!r})\n" + "\n".join(blocks)).startswith("[10. 12. 14. 16.]")
