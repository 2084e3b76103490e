"""Whatever a wrapper does, a launch is never lost, and never proved on facts that no longer hold."""

import subprocess
import sys

import pytest
from paths import FIXTURES

import tritonlint

RELEASES = FIXTURES / "releases"
TEXT = (RELEASES / "torch-2.11.0" / "pointwise.py").read_text()
KERNEL = "triton_poi_fused_mul_sub_tanh_0"
LAUNCH = f"{KERNEL}.run(arg0_1, arg1_1, buf0, 9450, stream=stream0)"
SMALL = "empty_strided_cuda((9, ), (1, ), torch.float32)"
ARGUMENTS = f"arg0_1, arg1_1, {SMALL}, 9450"
BAD = f"{KERNEL}.run({ARGUMENTS}, stream=stream0)"


def linted(body, top=""):
    text = TEXT.replace(LAUNCH, body.replace("\n", "\n" + " " * 12)).replace("class Runner", f"{top}\nclass Runner")
    return tritonlint.lint_source(text)


@pytest.mark.parametrize(
    "body",
    [
        f"go = {KERNEL}.run\ngo({ARGUMENTS}, stream=stream0)",
        f"[{KERNEL}][0].run({ARGUMENTS}, stream=stream0)",
        f"[{BAD} for _ in range(2)]",
        f"(lambda: {BAD})()",
        f"{KERNEL}.run(*[{ARGUMENTS}], **{{'stream': stream0}})",
        f"try:\n    print()\nexcept ValueError:\n    {BAD}",
        f"for _ in range(2):\n    pass\nelse:\n    {BAD}",
        f"assert {BAD} is None",
        f"def go(done={BAD}):\n    pass",
        f"while {BAD}:\n    pass",
        f"go = lambda done={BAD}: done",
        f"def go(*given, **named):\n    {KERNEL}.run(*given, **named)\ngo({ARGUMENTS}, stream=stream0)",
        f"for buf0 in ({SMALL}, ):\n    {LAUNCH}",
        f"made = [buf0]\nmade[-1] = {SMALL}\nbuf0 = made[0]\n{LAUNCH}",
    ],
)
def test_a_launch_in_any_spelling_is_judged(body):
    report = linted(f"{LAUNCH}\n{body}")
    assert ([finding.rule for finding in report.findings][:1], report.skipped) == (["out-of-bounds"], [])


@pytest.mark.parametrize(
    ("body", "top"),
    [
        ("Stage().forward(buf0)", f"class Stage:\n    def forward(self, buf0):\n        {LAUNCH}"),
        (f"getattr({KERNEL}, 'run')({ARGUMENTS})", ""),
        (f"print(f'{{{BAD}}}')", ""),
        (f"{{at: {BAD} for at in range(2)}}", ""),
        (f"list(map(lambda at: {BAD}, [1]))", ""),
        ("clear[(4, )](buf0)", "@triton.jit\ndef clear(out):\n    tl.store(out, 0)"),
        ("os.launch(clear, (4, ), buf0)", "@triton.jit\ndef clear(out):\n    tl.store(out, 0)"),
        ("", f"for _ in range(2):\n    {BAD}"),
        ("", f"@os.wrap({BAD})\ndef unused():\n    pass"),
        (f"go = {KERNEL}.run\nprint(f'{{go({ARGUMENTS})}}')", ""),
        (f"assert os.coin(), {BAD}", ""),
        (f"if os.coin():\n    raise RuntimeError({BAD})", ""),
        (f"done: {BAD} = 1", ""),
        (f"def go(done: {BAD}):\n    pass", ""),
        (f"class Stage({BAD}):\n    pass", ""),
        (f"try:\n    print()\nexcept {BAD}:\n    pass", ""),
        (f"held = {{}}\ndel held[{BAD}]", ""),
        (f"later = lambda: {BAD}", ""),
        (f"@os.twice\ndef go():\n    {LAUNCH}\ngo()", ""),
    ],
)
def test_a_launch_that_is_not_followed_is_a_skip(body, top):
    assert linted(f"{LAUNCH}\n{body}", top).skipped


@pytest.mark.parametrize(
    "body",
    [
        f"buf0.as_strided_((9450, ), (1, ), 100)\n{LAUNCH}",
        f"buf0.untyped_storage().resize_(4)\n{LAUNCH}",
        f"torch.ops.aten.set_.source_Tensor(buf0, {SMALL})\n{LAUNCH}",
        f"inductor_ops.resize_storage_bytes_(torch.ops.aten.view.default(buf0, [-1]), 0)\n{LAUNCH}",
        f"buf0[:5].detach().storage().resize_(0)\nassert_size_stride(buf0, (210, 45), (45, 1))\n{LAUNCH}",
        f"buf0.data = {SMALL}\n{LAUNCH}",
        f"torch.utils.swap_tensors(buf0, {SMALL})\n{LAUNCH}",
        f"os.shrink([buf0])\n{LAUNCH}",
        f"def unused(done=buf0.resize_(1)):\n    pass\n{LAUNCH}",
        f"for held in (buf0, {SMALL}):\n    held.resize_(1)\n{LAUNCH}",
        f"for _ in range(2):\n    {LAUNCH}\n    buf0 = {SMALL}",
        f"for _ in range(2):\n    {LAUNCH}\n    buf0.resize_(1)",
        f"later = buf0\nfor _ in range(3):\n    {LAUNCH}\n    buf0 = later\n    later = {SMALL}",
        f"held = [buf0]\nwhile os.more():\n    buf0 = held[0]\n    {LAUNCH}\n    held[0] = {SMALL}",
        f"kept = buf0\nwhile os.a():\n    buf0 = {SMALL}\n    if os.b():\n        break\n    buf0 = kept\n{LAUNCH}",
        f"kept = buf0\ntry:\n    buf0 = {SMALL}\n    os.fail()\n    buf0 = kept\nexcept OSError:\n    pass\n{LAUNCH}",
        f"def pick():\n    if os.coin():\n        return {SMALL}\n    return buf0\nbuf0 = pick()\n{LAUNCH}",
        f"held = [buf0, {SMALL}]\nheld.reverse()\nbuf0 = held[0]\n{LAUNCH}",
        f"held = [buf0]\nheld[os.index()] = {SMALL}\nbuf0 = held[0]\n{LAUNCH}",
        f"buf0 = buf0 if os.coin() else {SMALL}\n{LAUNCH}",
    ],
)
def test_what_may_have_changed_a_buffer_takes_its_proof(body):
    report = linted(body)
    assert (report.accesses["proved"], report.accesses["unknown"], report.launches) == (2, 1, 1)


@pytest.mark.parametrize(
    "body",
    [
        f"for _ in range(2):\n    {LAUNCH}\n    buf0 = empty_strided_cuda((210, 45), (45, 1), torch.float32)",
        f"def add(*args, **kw):\n    return torch.add(*args, **kw)\nadd(arg0_1, arg0_1, out=buf0)\n{LAUNCH}",
        f"buf0.zero_()\ntorch.ops.mine.touch_.default(buf0)\n{LAUNCH}",
        f"if False:\n    {BAD}\n{LAUNCH}",
        f"print(f'{{1}}: {KERNEL}.run(buf0) {{{{{KERNEL}.run(buf0)}}}}')\n{LAUNCH}",
        f"with torch.cuda.current_stream():\n    stream0 = torch.cuda.current_stream().cuda_stream\n    {LAUNCH}",
    ],
)
def test_what_cannot_have_changed_it_leaves_the_proof(body):
    report = linted(body)
    assert (report.accesses["proved"], report.findings, report.skipped) == (3, [], [])


def test_code_in_a_string_is_a_named_skip():
    report = linted(f"exec('buf0.set_()')\n{LAUNCH}")
    assert "`exec`" in report.skipped[0].reason and report.accesses["unknown"]


def test_a_private_name_is_mangled_in_the_runner():
    (finding,) = tritonlint.lint_source(TEXT.replace(KERNEL, "__halve")).findings
    assert (finding.rule, "_Runner__halve" in finding.message) == ("undefined-name", True)


def test_a_name_in_a_decorator_must_be_defined():
    (finding,) = tritonlint.lint_source(TEXT.replace("'constants': {}", "'constants': {'limit': inf}")).findings
    assert (finding.rule, "`inf`" in finding.message) == ("undefined-name", True)


def test_a_symmetric_buffer_is_on_the_device_that_it_names():
    made = "empty_strided_p2p((210, 45), (45, 1), torch.float32, torch.device('cuda:1'), group_name='0', alloc_id=1)"
    assert [finding.rule for finding in linted(f"buf0 = {made}\n{LAUNCH}").findings] == ["device-guard"]


def test_examples_that_share_a_storage_keep_their_type():
    shared = "_shared_storage_0 = rand_strided((99999,), (1,), device='cuda:0', dtype=torch.float16)\n    arg0_1 = "
    text = TEXT.replace("arg0_1 = rand_strided(", shared + "torch.as_strided(_shared_storage_0, (210, 45), (45, 1))#")
    assert [finding.rule for finding in tritonlint.lint_source(text).findings] == ["signature-type"]


def test_formatting_changes_no_verdict(tmp_path):
    pytest.importorskip("ruff")
    paths = [*sorted(RELEASES.glob("*/*.py"))[::4], *sorted(RELEASES.parent.glob("faults/*/*/faulty.py"))[::2]]
    for at, path in enumerate(paths):
        (tmp_path / f"{at}.py").write_text(path.read_text())
    subprocess.run([sys.executable, "-m", "ruff", "format", "--isolated", "-q", tmp_path], check=True)

    def verdicts(path):
        report = tritonlint.lint_paths(path)
        return (
            report.launches,
            report.accesses,
            sorted(finding.rule for finding in report.findings),
            len(report.skipped),
        )

    assert [path for at, path in enumerate(paths) if verdicts(path) != verdicts(tmp_path / f"{at}.py")] == []
