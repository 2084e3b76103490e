"""Errors while a kernel is compiled or loaded, and those of a machine that cannot do either."""

from __future__ import annotations

from tritonlint.readers.crash_logs.row import DOCTOR, Lead, Row, Step, cuda_error

_TOO_LARGE = "The kernel's blocks, times its pipeline stages, are too large for this GPU. Less batch does not help."
_SMALLER_BLOCKS = (
    Step(
        'Pass `flex_attention` smaller blocks: `kernel_options={{"BLOCK_M": 64, "BLOCK_N": 64, "num_stages": 1}}`, '
        "and for the backward pass BLOCK_M1, BLOCK_N1, BLOCK_M2 and BLOCK_N2. Halve them again if need be.",
        needs="flex",
    ),
    Step(
        "In a hand-written kernel, lower `num_stages`, or halve a block size. A 16-bit type needs half of float32's.",
        unless="flex",
    ),
    Step(
        "In compiled code, pass `flex_attention` smaller blocks in `kernel_options`; for a matrix product under "
        "max-autotune, keep ATEN in `torch._inductor.config.max_autotune_gemm_backends`.",
        unless="flex",
    ),
)
_NEEDS = r"Required: ?(?P<required>\d+),?\s+Hardware limit: ?(?P<available>\d+)"
_FLEX = r"(?P<flex>flex_(?:attention|decoding))"
_REPORT_IT = (
    "If Inductor wrote the kernel, it is a bug in torch: upgrade, or keep those operators out of the graph with "
    "`torch.compiler.disable`. Check first with `tritonlint doctor` that this Triton is the one that torch installs."
)
_MISMATCH = "It is no fault in the kernel's text."

ROWS = (
    Row(
        "out-of-resources",
        rf"out of resource: (?:shared memory,|(?P<kernel>\w+)) ?{_NEEDS}",
        "a kernel needs {required} bytes of shared memory, and the GPU has {available}",
        _TOO_LARGE,
        _SMALLER_BLOCKS,
        Lead.STATEMENT,
        (_FLEX,),
    ),
    Row(
        "out-of-resources",
        rf"out of resource: (?P<resource>tensor memory|threads), {_NEEDS}",
        "a kernel needs more {resource} than the GPU has: {required}, of {available}",
        "Its blocks, or its warps with their registers, are too large for this GPU.",
        ("Lower `num_warps`, or halve a block size.",),
        Lead.STATEMENT,
    ),
    Row(
        "out-of-resources",
        r"out of resource: (?:shared memory|(?P<kernel>\w+)),?$",
        "a kernel needs more shared memory than the GPU has",
        _TOO_LARGE,
        _SMALLER_BLOCKS,
        Lead.STATEMENT,
        (_FLEX, _NEEDS.replace("required", "needed").replace("available", "offered")),
    ),
    Row(
        "out-of-resources",
        cuda_error("too many resources requested for launch"),
        "a kernel needs more registers than the GPU has for one block",
        "Its threads, times the registers of each, exceed the limit.",
        ("Lower `num_warps`, or the threads in a block.",),
        Lead.STATEMENT,
    ),
    Row(
        "unsupported-type",
        r"type fp8\w+ not supported in this architecture|fp8\w+ data type is not supported",
        "this GPU lacks a float8 type that a kernel uses",
        "`torch.float8_e4m3fn`, which Triton calls fp8e4nv, needs sm_89: an RTX 40, L4, H100 or later.",
        ("Use `torch.float8_e5m2` or a 16-bit type on this GPU, or leave the float8 layers uncompiled.",),
    ),
    Row(
        "compile-error",
        r"(?:CompilationError|CompileTimeAssertionFailure|UnsupportedLanguageConstruct)\b.{0,20}?at \d+:\d+:",
        "Triton refuses a line of a kernel",
        "The line is not valid for these types and block shapes, or not in this release of Triton.",
        ("If the kernel is yours, change that line.", _REPORT_IT),
        Lead.COMPILATION,
        (
            r"\n *(?P<code>\S.*)\n *\^ *\n",
            r"\n *\^ *\n(?P<reason>(?!The above|During handling|Traceback|Set TORCH)\w.*)",
            r"\ndef (?P<kernel>\w+)\(",
        ),
    ),
    Row(
        "compile-error",
        r"PassManager::run failed|LLVM ERROR: ",
        "Triton's compiler failed inside",
        "Its front end took the kernel, and a later pass could not. Most such errors are bugs in Triton.",
        ("If the kernel is yours, try other block sizes, `num_stages=1` or another Triton.", _REPORT_IT),
        Lead.COMPILATION,
        (r"error: (?P<reason>(?!Failures have been)\S.*)",),
    ),
    Row(
        "toolchain",
        r"Value '(?P<target>sm_\w+)' is not defined for option 'gpu-name'|Unsupported \.version \d",
        "Triton's ptxas is too old for this GPU or for the code that Triton writes",
        _MISMATCH,
        (DOCTOR, "Unset TRITON_PTXAS_PATH if it names an older toolkit, or upgrade torch and Triton."),
    ),
    Row(
        "compile-error",
        r"PTXAS ?[Ee]rror: |Internal Triton PTX codegen error|`ptxas` failed with error",
        "ptxas refuses the code that Triton wrote for a kernel",
        "The GPU lacks an instruction that the kernel needs, inline assembly is wrong, or Triton has a bug.",
        ("If the reason names a `.target`, use a type that this GPU has: bfloat16 needs sm_80.", DOCTOR),
        Lead.COMPILATION,
        (r"ptxas\b.*?(?:error|fatal) *: (?P<reason>.*)",),
        is_vague=True,
    ),
    Row(
        "toolchain",
        cuda_error("device kernel image is invalid", "PTX was compiled with an unsupported toolchain")
        + r"|driver error: (?:200|222)\b",
        "the driver cannot load a compiled kernel",
        f"{_MISMATCH} Most often Triton's own ptxas is of a newer CUDA than the driver supports.",
        (DOCTOR, "If the cache came from another machine, or the disk was full, delete the cache."),
    ),
    Row(
        "toolchain",
        cuda_error("no kernel image is available") + r"|driver error: 209\b",
        "a kernel was not built for this GPU",
        "This build of torch or of an extension has no code for the GPU, or the cache was made on another kind.",
        (DOCTOR,),
    ),
    Row(
        "toolchain",
        r"driver on your system is too old|driver version is insufficient for CUDA runtime",
        "the driver is too old for this build of torch",
        "A build for one major release of CUDA needs a driver of that release or a later one.",
        (DOCTOR,),
    ),
    Row(
        "toolchain",
        r"Found .{1,80} which is too old to be supported by the triton GPU compiler",
        "the GPU is too old for Triton",
        "Inductor's kernels need sm_70 or later.",
        ('Run without `torch.compile`, or with `backend="aot_eager"`.',),
    ),
    Row(
        "setup",
        r"Failed to find C compiler|fatal error: Python\.h: No such file"
        r"|CalledProcessError: Command .{0,300}?(?:cuda_utils|__triton_launcher|main)\.c\b",
        "Triton cannot build its launcher",
        "It compiles a small C module against Python's headers when it first runs.",
        ("Install a C compiler and Python's headers, as with `apt install gcc python3-dev`, or name one in CC.",),
    ),
    Row(
        "setup",
        r"libcuda\.so cannot found|cannot find -lcuda\b|Error: 0 active drivers|Error: Found no NVIDIA driver",
        "no NVIDIA driver was found",
        "The process sees no GPU, or the linker does not see the driver's libcuda.",
        ("Check `nvidia-smi`. Start a container with `--gpus all`, and run `ldconfig` in it.", DOCTOR),
    ),
    Row(
        "setup",
        r"Cannot find a working triton installation\.(?!\s*\")",
        "torch finds no Triton that it can use",
        "It is not installed, is too old, or fails to import.",
        ("Run `python -c 'import triton'`, and reinstall torch so that it brings its own release of Triton.",),
    ),
    Row(
        "setup",
        r"Error: Kernel requires a runtime memory allocation, but no allocator was set",
        "a kernel that makes tensor descriptors has no allocator",
        "Triton asks the program for the scratch memory, and the setting holds only for the thread that made it.",
        ("Call `triton.set_allocator` before the launch, in the thread that launches.",),
    ),
)

LAST_RESORT = Row(
    "compiler-failed",
    r"\b(?:InductorError|BackendCompilerFailed|LoweringException): ",
    "`torch.compile` failed while it compiled a graph",
    "The exception is the compiler's own, and tritonlint does not know it. No kernel of that graph has run.",
    (
        'Try `backend="aot_eager"`. If that works, the fault is Inductor\'s: upgrade torch, or keep the operator that '
        "the message names out of the graph with `torch.compiler.disable`.",
        "If every model fails, `tritonlint doctor` checks the toolchain.",
    ),
    details=(r"raised:\n(?P<reason>.+)",),
    is_vague=True,
)
