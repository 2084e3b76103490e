"""Every block size that the installed torch's heuristics and tuner give a kernel is among those that are judged."""

import os
import re
from pathlib import Path
from unittest import mock

import pytest
from paths import FIXTURES

import tritonlint
from tritonlint.readers.inductor import launches
from tritonlint.readers.inductor.kernels import find_kernels, outline_module, read_kernel
from tritonlint.readers.inductor.metadata import heuristic_of
from tritonlint.readers.inductor.releases import RELEASES

RELEASE_FIXTURES = FIXTURES / "releases"
MODES = [
    "",
    "'max_autotune': True, 'max_autotune_pointwise': True, 'max_autotune_reduction': True",
    "'coordinate_descent_tuning': True",
    "'batch_invariant': True, 'deterministic': True",
    "'batch_invariant': True, 'max_autotune': True, 'max_autotune_reduction': True",
]


def installed_minor():
    return int(pytest.importorskip("torch").__version__.split(".")[1])


def wrappers():
    """`TRITONLINT_WRAPPERS` may name a folder of others, such as a sweep by the installed torch."""
    folders = [
        *RELEASE_FIXTURES.glob(f"torch-2.{installed_minor()}.*"),
        *filter(None, [os.environ.get("TRITONLINT_WRAPPERS")]),
    ]
    if not folders:
        pytest.skip("there are no fixtures of the installed torch")
    texts = (path.read_text() for folder in folders for path in sorted(Path(folder).rglob("*.py")))
    return [text for text in texts if "def call(" in text]


def variations(text):
    for mode in MODES:
        if "batch_invariant" not in mode or "'batch_invariant'" in text:
            yield re.sub(r"(inductor_meta=\{.*)\}", rf"\1, {mode}}}", text) if mode else text
    if re.search(r"heuristics.(persistent_)?reduction", text) and not re.search("RSPLIT|combo|'y'", text):
        tiled = text.replace("hints={'x'", "hints={'y': 131072, 'x'").replace("'tiling_scores': {", "'unused': {")
        yield tiled.replace("XBLOCK : tl.constexpr", "YBLOCK : tl.constexpr, XBLOCK : tl.constexpr")
    if "'RSPLIT_SIZE'" in text:
        yield re.sub(r"'RSPLIT_SIZE': \d+", "'RSPLIT_SIZE': 48, 'coordinate_descent_tuning': True", text)
    if "'native_matmul': False" in text and not re.search(r"RSPLIT|heuristics.(pointwise|split_scan)|combo", text):
        matmul = text.replace("'native_matmul': False", "'native_matmul': True").replace(
            "hints={'x'", "hints={'y': 32, 'x'"
        )
        yield matmul.replace("XBLOCK : tl.constexpr", "YBLOCK : tl.constexpr, XBLOCK : tl.constexpr")


def torchs_heuristic(decorator):
    """Evaluate a kernel's decorator, and return what the heuristic hands to the tuner."""
    import torch
    from torch._inductor.runtime import hints, triton_heuristics

    def capture(size_hints, configs, triton_meta=None, *, inductor_meta, heuristic_type, **_):
        return size_hints, configs, triton_meta, inductor_meta, heuristic_type.name

    with mock.patch.object(triton_heuristics, "cached_autotune", capture):
        names = {**vars(hints), "triton_heuristics": triton_heuristics, "torch": torch, "__file__": "", "os": os}
        return eval(decorator, {**names, "cache_dir": str})


def torchs_choices(decorator):
    """For each block, the values in the heuristic's configurations, and all that the tuner reaches from them."""
    from torch._inductor.runtime import coordinate_descent_tuner, hints

    size_hints, configs, triton_meta, meta, kind = torchs_heuristic(decorator)
    tuner = coordinate_descent_tuner.CoordescTuner(size_hints=size_hints, inductor_meta=meta)
    tuner.is_native_matmul = triton_meta.get("native_matmul", False)
    held = kind in ("TEMPLATE", "USER_AUTOTUNE", "FIXED") or (meta.get("deterministic") and kind != "POINTWISE")
    pending, found = [pair for config in configs for pair in config.kwargs.items() if "BLOCK" in pair[0]], set()
    while pending:
        name, value = pair = pending.pop()
        # The tuner's other candidates fail to compile or to launch, and are dropped.
        fits = value >= (meta.get("tma_min_block_sizes") or {}).get(name, 0)
        if "RSPLIT_SIZE" in meta and found:
            fits &= meta["RSPLIT_SIZE"] % value == 0 and (
                value <= 16 or not hasattr(hints, "TRITON_MAX_MIX_ORDER_XBLOCK")
            )
        if pair not in found and fits:
            found.add(pair)
            if meta.get("coordinate_descent_tuning") and not held and name in tuner.tunable_fields:
                pending += [(name, neighbour) for neighbour in tuner.get_neighbour_values(name, value)]
    return found


def test_each_of_torchs_choices_is_judged():
    missed, checked = set(), 0
    for text in (variation for wrapper in wrappers() for variation in variations(wrapper)):
        for kernel in (read_kernel(found, RELEASES[-1]) for found in find_kernels(outline_module(text.split("\n")))[0]):
            if not kernel.decorator.is_tiled:
                continue
            judged = {pair for config in launches.configurations(kernel.decorator) for pair in config.items()}
            judged |= {(name, value) for name, values in kernel.kernel.meta.choices.items() for value in values}
            try:
                choices = torchs_choices(heuristic_of(kernel.definition.text.main).code)
            except (AssertionError, NotImplementedError, KeyError):
                assert text not in wrappers()
                continue  # torch refuses this variation
            checked += len(choices)
            params, hints = kernel.decorator.params, str(kernel.decorator.size_hints)
            missed |= {(kernel.kernel.name, hints, *choice) for choice in choices - judged if choice[0] in params}
            configs = torchs_heuristic(heuristic_of(kernel.definition.text.main).code)[1]
            for name, (least, most, is_taken) in kernel.kernel.meta.compiled.items():
                sizes = sorted(config.kwargs[name] for config in configs if name in config.kwargs) or [least]
                if sizes[0] < least or sizes[-1] > most or (is_taken and sizes[0] != least):
                    missed.add((kernel.kernel.name, hints, f"the compiled {name}", sizes[0], sizes[-1]))
    assert not sorted(missed)[:20]
    assert checked > 300


def rules_in(text):
    report = tritonlint.lint_source(text)
    return [finding.rule for finding in report.findings], report.accesses["unknown"]


def test_a_split_scan_with_a_descriptor_overruns_its_workspace_in_torch_2_11():
    text = (RELEASE_FIXTURES / "torch-2.11.0" / "split_scan.py").read_text()
    floor = "'tma_min_block_sizes': {'R0_BLOCK': 4}, 'min_split_scan_rblock'"
    assert "out-of-bounds" in rules_in(text.replace("'min_split_scan_rblock'", floor))[0]


def test_a_split_scan_overruns_its_workspace_under_coordinate_descent():
    for release, rules in (("2.14.1", ["out-of-bounds"]), ("2.16.0", [])):
        text = (RELEASE_FIXTURES / f"torch-{release}" / "split_scan.py").read_text()
        tuned = text.replace("'min_split_scan_rblock'", "'coordinate_descent_tuning': True, 'min_split_scan_rblock'")
        assert (rules_in(text), rules_in(tuned)[0]) == (([], 0), rules)


def test_a_pinned_configuration_is_judged():
    text = (RELEASE_FIXTURES / "torch-2.16.0" / "pointwise_without_mask.py").read_text()
    name = re.search(r"def (triton_\w+)", text)[1]
    bare = re.sub(r"(?m)^\w+ = async_compile.triton\(.*|^''', device_str.*", "", text)
    pinned = bare.replace(
        "@triton_heuristics", f"KERNEL_CONFIGS = {{'{name}': {{'XBLOCK': 524288}}}}\n@triton_heuristics"
    )
    assert (rules_in(bare), rules_in(pinned)[0][:1]) == (([], 0), ["out-of-bounds"])


@pytest.mark.parametrize(("count", "expected"), [(100, ["out-of-bounds"]), (600, [])])
def test_a_late_configuration_is_never_proved(count, expected):
    text = (RELEASE_FIXTURES / "torch-2.16.0" / "user_kernel.py").read_text()
    configs = [{"BLOCK": 256, "num_warps": at} for at in range(count)] + [{"BLOCK": 512}]
    text = text.replace("configs=[],", f"configs={configs},").replace("lanes < count", "lanes < count + BLOCK - 256")
    text = text.replace("'constants': {'BLOCK': 256}", "'constants': {}")
    assert rules_in(text) == (expected, 0 if expected else 2)
