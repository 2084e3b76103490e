"""The verifiers, with Triton's compiler and interpreter on the CPU."""

import copy
import functools
import json
import os
import re
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from paths import FIXTURES, ROOT

from tritonlint.engine.options import Options
from tritonlint.engine.run import lint
from tritonlint.rules.int32_overflow.shadow import Wrap
from tritonlint.rules.repro.evidence import Scene, StagedKernel
from tritonlint.rules.repro.plan import Plan, Unstageable
from tritonlint.rules.repro.rewrite import Rewrite
from tritonlint.rules.repro.spellings import modernised, note_on_rules
from tritonlint.verify.repro import write_repros
from tritonlint.verify.script import assemble, evidence_of, script_for
from tritonlint.verify.worker import ScriptWorker

FAULTS = FIXTURES / "faults"
RELEASES = FIXTURES / "releases"
TWINS = runpy.run_path(str(ROOT / "benchmarks/reproducers/verify_twins.py"))
forced_onto_twin, scenes_of = TWINS["forced_onto_twin"], TWINS["scenes_of"]

REFUSED = [
    *(f"block-shape/{case.name}" for case in sorted((FAULTS / "block-shape").iterdir())),
    "int32-overflow/literal-does-not-fit",
    "invalid-operation/bitcast-width",
    "invalid-operation/float-offset",
    "invalid-operation/fp8-on-older-gpu",
    "invalid-operation/integer-to-fp8",
    "invalid-operation/libdevice-on-integers",
    "invalid-operation/loop-carried-dtype",
    "invalid-operation/other-without-mask",
    "undefined-name/value-after-loop",
    "undefined-name/xblock-in-template",
]
INTERPRETED = {
    "data-race/foreach-reads-other-target": "loads from the same address",
    "data-race/mirrored-copy": "loads from the same address",
    "data-race/scatter-reads-target": "loads from the same address",
    "data-race/shifted-copy": "loads from the same address",
    "data-race/transposed-copy": "loads from the same address",
    "int32-overflow/embedding-int32-ids": "accesses in_ptr1[-",
    "int32-overflow/program-id-times-block": "in_ptr0[-2147483648] instead of in_ptr0[2147483648]",
    "int32-overflow/size-narrowed-from-float": "instead of",
    "int32-overflow/small-grid-large-stride": "accesses in_ptr0[-",
    "int32-overflow/value-added-to-int64": "ends up with -1494967296 instead of 2800000000",
    "invalid-operation/division-by-zero": "the divisor is 0",
    "misaligned-access/descriptor-base": "base is 4 bytes past",
    "missing-mask/atomic": "unmasked at the atomic",
    "missing-mask/looped-accumulator": "changes the accumulator",
    "missing-mask/persistent-reduction": "gives the reduction 1.0",
    "missing-mask/store": "unmasked at the store",
    "out-of-bounds/block-pointer-unchecked": "in_ptr0[1001]",
    "out-of-bounds/lost-modulo": "the valid offsets are 0 to 36",
    "out-of-bounds/mask-dropped": "in_ptr0[1001]",
    "out-of-bounds/negative-offset": "in_ptr0[-1]",
    "out-of-bounds/short-buffer": "out_ptr0[1000]; the valid offsets are 0 to 999",
    "out-of-bounds/stride-grown": "the valid offsets are 0 to 2520",
    "signature-type/argument-count": "passes 2 arguments; the kernel takes 3",
    "signature-type/pointer-dtype": "a float32 tensor as in_ptr0, declared '*i32'",
    "undeclared-mutation/input-updated": "1001 elements of out_ptr1",
    "undefined-name/buffer-after-del": "UnboundLocalError",
    "undefined-name/unbound-size": "'s78' is not defined",
}
COMPILE_ENTRY = """(
        "confirmed",
        compile_kernel(
            entry,
            dict(zip(entry.arg_names, ("*i64", "constexpr"))),
            dict.fromkeys(entry.arg_names[1:], True),
            target=GPUTarget("cuda", 90, 32),
        ).asm["ttir"],
    )"""


def started_worker(interpret):
    pytest.importorskip("triton")
    with ScriptWorker({"TRITON_INTERPRET": interpret}) as worker:
        yield worker


@pytest.fixture(scope="module")
def compiler():
    yield from started_worker("0")


@pytest.fixture(scope="module")
def interpreter():
    yield from started_worker("1")


@functools.cache
def finding_of(case):
    return lint([str(FAULTS / case / "faulty.py")], Options()).findings[0]


def edited(case, old, new):
    """The finding, with its kernel changed behind its back."""
    evidence = copy.deepcopy(finding_of(case).evidence)
    assert old in evidence["scene"]["kernel"]["source"]
    evidence["scene"]["kernel"]["source"] = evidence["scene"]["kernel"]["source"].replace(old, new)
    return replace(finding_of(case), evidence=evidence)


def on_the_cpu(script):
    """The interpreter has no libdevice, and a wrapper's tensors must not be on a GPU."""
    for old, new in (
        (r"libdevice\.exp", "tl.exp"),
        (r"libdevice\.trunc", "tl.floor"),
        (r"torch\.cuda\._DeviceGuard\(0\)", "torch.no_grad()"),
        (r"torch\.cuda\.set_device\(0\)|get_(raw|cuda)_stream\(0\)", "None"),
        (r"\._empty_strided_cuda", "._empty_strided_cpu"),
        (r"device='cuda(:0)?'", "device='cpu'"),
    ):
        script = re.sub(old, new, script)
    return script


def interpret(worker, finding):
    return worker.run(on_the_cpu(script_for(finding).text), 300)


def compiled_probes(worker, finding):
    """The rewritten kernel's IR; that of a wrap is the 64-bit one."""
    plan = evidence_of(finding).plan()._replace(call=COMPILE_ENTRY)
    result = worker.run(assemble(finding.message, plan).text, 300)
    assert result.status == "confirmed", result.detail
    return result.detail


@pytest.mark.parametrize("case", REFUSED)
def test_triton_refuses_the_line_and_compiles_the_twin(compiler, case):
    script = script_for(finding_of(case))
    assert not script.needs_gpu
    result = compiler.run(script.text, 300)
    assert result.status == "confirmed", result.detail
    result = compiler.run(script_for(forced_onto_twin(finding_of(case))).text, 300)
    assert result.status == "not-reproduced", result.detail


@pytest.mark.parametrize(("case", "observed"), INTERPRETED.items())
def test_fault_is_seen_and_its_twin_is_clean(interpreter, case, observed):
    result = interpret(interpreter, finding_of(case))
    assert result.status == "confirmed", result.detail
    assert observed in result.detail
    result = interpret(interpreter, forced_onto_twin(finding_of(case)))
    assert result.status == "not-reproduced", result.detail


ON_RECORDED_VALUES = {
    "accesses x[-100]": ("tl.load(x + tl.load(index + pid * 4 + tl.arange(0, 4)))", [0, 1, 2, 3, 4, -100, 6, 7]),
    "another value": ("tl.store(x + tl.load(index + pid), pid)", [5, 5]),
    "accesses x[8]": ("tl.load(x + 2 * tl.load(index + pid) - 2)", [5, 5]),
    "remainder of 2": ("tl.load(x + tl.multiple_of(tl.load(index + pid), 4) + tl.arange(0, 4))", [0, 2]),
    "the hint is false": ("tl.assume(tl.load(index + pid) > 0)", [1, 0]),
}


@pytest.mark.parametrize("observed", ON_RECORDED_VALUES)
def test_a_fault_at_recorded_values_is_seen_and_not_at_others(interpreter, observed):
    from launches import check, floats, ints

    body, index = ON_RECORDED_VALUES[observed]
    [finding] = check(body, 2, index=ints(index), x=floats(8)).findings
    result = interpret(interpreter, finding)
    assert (result.status, observed in result.detail) == ("confirmed", True), result.detail
    evidence = copy.deepcopy(finding.evidence)
    for at, lane in enumerate(evidence["scene"]["instances"]):
        for loaded in lane["data"]:
            loaded["value"] = 4 * (at + 1)
    assert interpret(interpreter, replace(finding, evidence=evidence)).status == "not-reproduced"


def with_one_row(finding):
    """The interpreter takes minutes over all the rows of a reduction with indices."""
    evidence = copy.deepcopy(finding.evidence)
    kernel, launch = evidence["scene"]["kernel"], evidence["scene"]["launch"]
    kernel["source"] = kernel["source"].replace("xnumel = 6", "xnumel = 1")
    launch["constants"]["XBLOCK"], launch["buffers"]["in_ptr0"]["extent"] = 1, 300
    return replace(finding, evidence=evidence)


def test_a_narrowed_position_is_seen_and_its_twin_is_clean(interpreter):
    finding = finding_of("int32-overflow/argmax-narrowed")
    assert "out_ptr0[0] is 43 instead of 299" in interpret(interpreter, with_one_row(finding)).detail
    assert interpret(interpreter, with_one_row(forced_onto_twin(finding))).status == "not-reproduced"


def test_a_block_pointers_type_and_a_wide_block_are_staged(interpreter, compiler):
    case = "out-of-bounds/block-pointer-unchecked"
    source = finding_of(case).evidence["scene"]["kernel"]["source"]
    block = "tl.make_block_ptr(in_ptr0, [8], [1], [0], [XBLOCK], [0])"
    finding = edited(case, source, f"{source}    p = {block}\n    tmp9 = tmp0.to(p.dtype.element_ty)\n")
    assert "tt.atomic_rmw" in compiled_probes(compiler, finding)
    finding.evidence["scene"]["launch"]["constants"]["XBLOCK"] = 16384
    assert "entry.num_warps = 32" in script_for(finding).text
    assert interpret(interpreter, finding).status == "confirmed"


def test_of_two_lines_with_one_offset_the_blamed_one_is_shown_at_its_own_pointer(interpreter, tmp_path):
    text = (FAULTS / "int32-overflow" / "small-grid-large-stride" / "faulty.py").read_text()
    moves = "out_ptr0 += 4000000*x1\n    in_ptr0 += 4000000*x1\n    tmp0 = tl.load(in_ptr0 + (x0), xmask)"
    (tmp_path / "edited.py").write_text(re.sub(r"tmp0 = tl\.load\(.*", moves, text))
    finding = next(found for found in lint([str(tmp_path)], Options()).findings if found.rule == "int32-overflow")
    assert finding.place.source.strip() == "out_ptr0 += 4000000*x1"
    assert "accesses out_ptr0[-" in interpret(interpreter, finding).detail


def test_a_split_scan_is_seen_to_leave_its_workspace(interpreter, tmp_path):
    text = (RELEASES / "torch-2.14.1" / "split_scan.py").read_text()
    tuned = text.replace("'min_split_scan_rblock'", "'coordinate_descent_tuning': True, 'min_split_scan_rblock'")
    (tmp_path / "edited.py").write_text(tuned)
    (finding,) = lint([str(tmp_path)], Options()).findings
    assert "accesses ws_ptr[" in interpret(interpreter, finding).detail


def test_two_stores_that_differ_only_for_one_index_are_seen(interpreter, tmp_path):
    text = (FAULTS / "out-of-bounds" / "mask-dropped" / "fixed.py").read_text()
    store = "tl.store(out_ptr0 + (x0 // 2), tl.where(x0 % 2 == 1, 1.0, 0.0) * (tmp0 == 5), xmask)"
    text = re.sub(r"tl\.store\(.*", store, text).replace("'in_ptr0': '*fp32'", "'in_ptr0': '*i32'")
    (tmp_path / "edited.py").write_text(text)
    (finding,) = (found for found in lint([str(tmp_path)], Options()).findings if found.rule == "data-race")
    assert interpret(interpreter, finding).status == "confirmed"


def wrap_of(value, folder):
    text = (FAULTS / "int32-overflow" / "value-added-to-int64" / "faulty.py").read_text()
    (folder / "edited.py").write_text(text.replace("700000000*x0", value))
    (finding,) = lint([str(folder)], Options()).findings
    return finding


def test_a_wrap_is_seen_through_a_cast_back_to_32_bits(interpreter, tmp_path):
    result = interpret(interpreter, wrap_of("(2147483645 + x0).to(tl.int32)", tmp_path))
    assert result.status == "confirmed", result.detail


def test_every_copy_of_a_wrapping_expression_is_shadowed(tmp_path):
    finding = wrap_of("(2147483645 + x0).to(tl.int64) * (2147483645 + x0).to(tl.int64)", tmp_path)
    assert script_for(finding).text.count("shadowed(probe_log, IN_64_BITS,") == 2


def test_the_shadow_of_a_constant_block_is_made_in_64_bits(tmp_path):
    finding = wrap_of("(tl.full([XBLOCK], 2147483700, tl.int32)).to(tl.int64)", tmp_path)
    assert "tl.full([XBLOCK], 2147483700, tl.int64)" in script_for(finding).text


def test_an_overrun_on_a_line_without_an_access_is_not_staged():
    finding = edited("out-of-bounds/mask-dropped", "tl.load(in_ptr0 + (x0), None)", "x0.to(tl.float32)")
    with pytest.raises(Unstageable, match="no access"):
        script_for(finding)


@pytest.mark.parametrize("arguments", ["tl.int32, False, 9, [XBLOCK]", "9, 9, 1, 0, tl.int32, False, None, None, None"])
def test_a_binary_search_of_any_release_is_held_back(interpreter, arguments):
    search = f"triton_helpers.bucketize_binary_search(tmp0, in_ptr0, {arguments})"
    result = interpret(interpreter, edited("out-of-bounds/mask-dropped", "tmp0 * tmp1", search))
    assert result.status == "confirmed", result.detail


def test_a_wrap_that_reaches_only_an_accumulator_is_seen(interpreter, compiler, tmp_path):
    text = (FAULTS / "missing-mask" / "looped-accumulator" / "fixed.py").read_text()
    text = text.replace("libdevice.exp(tmp0)", "1000000*r0_1").replace("0, tl.float32)", "0, tl.int64)")
    (tmp_path / "sum.py").write_text(text)
    (finding,) = lint([str(tmp_path)], Options()).findings
    result = interpret(interpreter, finding)
    assert (finding.rule, result.status) == ("int32-overflow", "confirmed"), result.detail
    assert "tt.atomic_rmw" in compiled_probes(compiler, finding)


@pytest.mark.parametrize(
    "case",
    [
        "data-race/shifted-copy",
        "int32-overflow/size-narrowed-from-float",
        "int32-overflow/template-size-i32",
        "invalid-operation/division-by-zero",
        "misaligned-access/descriptor-base",
        "missing-mask/looped-accumulator",
        "out-of-bounds/block-pointer-unchecked",
    ],
)
def test_probes_compile_for_a_gpu(compiler, case):
    assert "tt.atomic_rmw" in compiled_probes(compiler, finding_of(case))


@pytest.mark.parametrize("path", sorted(RELEASES.glob("torch-2.[01].*/*.py"))[::4], ids=lambda path: path.stem)
def test_kernels_of_old_releases_compile_and_write_no_memory(compiler, path):
    for scene in scenes_of(path, {}):
        plan = Plan(Rewrite(scene).finish(), COMPILE_ENTRY, "")
        result = compiler.run(assemble("a kernel", plan).text, 300)
        assert result.status == "confirmed", result.detail
        assert not re.search(r"tt\.(store|atomic)", result.detail)


@pytest.mark.parametrize("release", sorted(folder.name for folder in RELEASES.iterdir()))
def test_wrappers_of_every_release_run(interpreter, release):
    text = (RELEASES / release / "pointwise.py").read_text()
    finding = finding_of("undefined-name/unbound-size")
    evidence = {**finding.evidence, "scene": {"wrapper": text, "wrapper_line": 1}}
    result = interpret(interpreter, replace(finding, evidence=evidence))
    assert (result.status, result.detail) == ("not-reproduced", "the wrapper runs to its end")


@pytest.mark.parametrize(
    ("case", "old", "new"),
    [
        ("block-shape/swapped-axes", "x0 = xindex", "x0 = xindex + 0.5 + missing"),  # another line
        ("block-shape/swapped-axes", "tl.load(in_ptr0", "tl.load(missing"),  # this line, another fault
        ("block-shape/swapped-axes", "tl.load(", "tl.lode("),  # something that this Triton lacks
        ("undefined-name/value-after-loop", "tl.sum(tmp4, 1)", "tl.sum(_tmp3, 5)"),
    ],
)
def test_another_compile_error_is_no_confirmation(compiler, case, old, new):
    result = compiler.run(script_for(edited(case, old, new)).text, 300)
    assert result.status == "not-run"
    assert "another reason" in result.detail


def test_name_error_on_another_line_is_no_confirmation(interpreter):
    finding = finding_of("undefined-name/unbound-size")
    scene = finding.evidence["scene"]
    moved = {**finding.evidence, "scene": {**scene, "wrapper_line": scene["wrapper_line"] + 1}}
    assert interpret(interpreter, replace(finding, evidence=moved)).status == "not-run"


@pytest.mark.parametrize(
    ("case", "old", "new"),
    [
        ("int32-overflow/small-grid-large-stride", "4000000*x1), xmask)", "4000000*x1), xmask & (x1 < 9))"),
        (
            "int32-overflow/small-grid-large-stride",
            "4000000*x1)",
            "4000000*x1 - 4000000*x1.to(tl.int64).to(tl.int32)).to(tl.int32)",
        ),
        ("out-of-bounds/negative-offset", "x0)), xmask", "x0)), xmask & (x0 < 1000)"),
    ],
)
def test_fault_that_no_live_lane_sees_is_not_reproduced(interpreter, case, old, new):
    result = interpret(interpreter, edited(case, old, new))
    assert result.status == "not-reproduced", result.detail


def test_shadow_may_flow_into_a_loop_carried_variable(compiler):
    case = "int32-overflow/program-id-times-block"
    loop = "    total = 0\n    for _ in range(xnumel % 3):\n        total += xoffset\n"
    source = finding_of(case).evidence["scene"]["kernel"]["source"]
    assert "tt.atomic_rmw" in compiled_probes(compiler, edited(case, source, source + loop))


def test_repro_stands_alone(tmp_path):
    pytest.importorskip("triton")
    (path,) = write_repros([finding_of("out-of-bounds/block-pointer-unchecked")], tmp_path / "new")
    assert not re.search(r"(import|from) tritonlint", Path(path).read_text())
    environment = {**os.environ, "TRITON_INTERPRET": "1"}
    done = subprocess.run([sys.executable, path], capture_output=True, text=True, env=environment, cwd=tmp_path)
    assert done.returncode == 1, done.stderr
    assert done.stdout.startswith("confirmed: element 1001")


def test_every_fixture_gets_a_repro_without_torch(tmp_path):
    program = (
        "import json, sys; from tritonlint.engine.run import lint; from tritonlint.engine.options import Options;"
        "from tritonlint.verify import repro, session; found = lint([sys.argv[1]], Options()).findings;"
        "written = repro.write_repros(found, sys.argv[2]);"
        "print(json.dumps([len(found), len(set(written)), 'torch' in sys.modules or 'triton' in sys.modules]))"
    )
    output = subprocess.check_output([sys.executable, "-c", program, FAULTS, tmp_path], cwd=ROOT)
    found, written, imported = json.loads(output)
    assert found == written >= 50
    assert not imported


def test_text_of_a_finding_cannot_become_code():
    finding = replace(finding_of("out-of-bounds/short-buffer"), path="a\nimport evil\r.py", message="\x0cimport evil")
    assert all(line.startswith("#") for line in script_for(finding).text.splitlines() if "evil" in line)


def test_finding_without_evidence_cannot_be_staged(tmp_path):
    finding = replace(finding_of("out-of-bounds/short-buffer"), evidence=None)
    with pytest.raises(Unstageable):
        script_for(finding)
    assert write_repros([finding], tmp_path) == []


def test_old_spellings():
    old = "tl.libdevice.erf(tl.math.max(tl.math.tanh(a), tl.math.exp2(b)))"
    assert modernised(old) == "libdevice.erf(tl.maximum(libdevice.tanh(a), tl.math.exp2(b)))"


def test_changed_rules_are_named():
    evidence = Wrap(Scene(StagedKernel(triton=(2, 0))))
    assert "may be for 2.0, which differs in the type of a literal" in note_on_rules(evidence, "3.6.0")
    assert note_on_rules(Wrap(Scene(StagedKernel(triton=(3, 4)))), "3.6.0") == ""
