"""Errors of the GPU and its driver while a program runs. The numbers are those of `CUresult`."""

from __future__ import annotations

from tritonlint.readers.crash_logs.row import BLOCKING, DOCTOR, Lead, Row, Step, cuda_error

_LATE = "CUDA reports it at some later call, so the traceback need not show the kernel at fault."
_SANITIZER = "To name the kernel and the address, run under `compute-sanitizer` with PYTORCH_NO_CUDA_MEMORY_CACHING=1."
_NAMED_BY_SANITIZER = r"\bat (?:0x\w+ in )?(?P<kernel>triton_\w+|\w+)"
_FAULTY_HARDWARE = "If it comes at another place each time, or on one GPU only, look for Xid errors in `dmesg`."
_SIZE = r"\d[\d.]* ?(?:[KMGTE]i?B|bytes)"

ROWS = (
    Row(
        "illegal-access",
        cuda_error("illegal memory access", "ErrorIllegalAddress", "ILLEGAL_ADDRESS", "illegal address")
        + r"|driver error: 700\b|Memory access fault by GPU",
        "a kernel read or wrote outside the GPU's memory",
        f"An index ran past its tensor, or wrapped around in 32 bits on a tensor of 2^31 elements or more. {_LATE}",
        (BLOCKING, _SANITIZER),
        Lead.MEMORY,
    ),
    Row(
        "illegal-access",
        r"=== Invalid __(?:global|shared)__ (?P<access>read|write|atomic) of size",
        "compute-sanitizer saw an invalid {access}",
        "An address lies outside its allocation, or is not aligned for the size of the access.",
        ("Start from the first such report, since the later ones may follow from it.",),
        Lead.MEMORY,
        (_NAMED_BY_SANITIZER,),
    ),
    Row(
        "misaligned-address",
        cuda_error("misaligned address", "ErrorMisalignedAddress", "MISALIGNED_ADDRESS") + r"|driver error: 716\b",
        "a kernel made a wide access at an address that is not aligned for it",
        "Triton loads 16 bytes at once where it was told that a pointer or an offset is a multiple of 16. A slice "
        f"such as `x[1:]`, or a wrong `tl.multiple_of`, breaks that promise. {_LATE}",
        ("`.clone()` each sliced tensor before the call, and each result that a custom operator slices.", BLOCKING),
        Lead.MEMORY,
    ),
    Row(
        "kernel-fault",
        cuda_error("illegal instruction", "unspecified launch failure") + r"|driver error: 71[59]\b",
        "a kernel stopped on an exception of the GPU's",
        f"A bad address, a bad tensor descriptor, wrong machine code or faulty hardware can each do that. {_LATE}",
        (BLOCKING, _SANITIZER, _FAULTY_HARDWARE),
        Lead.MEMORY,
    ),
    Row(
        "hardware-fault",
        cuda_error("uncorrectable ECC error", "uncorrectable NVLink error"),
        "the GPU's memory or link is faulty",
        "No program causes this.",
        ("Check `nvidia-smi -q -d ECC` and the Xid errors in `dmesg`, and move the job to another GPU.",),
    ),
    Row(
        "out-of-memory",
        rf"(?:CUDA|HIP) out of memory\. Tried to allocate (?:more than )?(?P<wanted>{_SIZE})",
        "the GPU has no room for a tensor of {wanted}",
        "The tensors that are alive, with those of other processes, do not fit. That is no fault in a kernel.",
        (
            "Lower the batch or the sequence length, or checkpoint activations.",
            "If much is reserved but unallocated, set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.",
            "If eager mode fits, leave out the modes reduce-overhead and max-autotune, which hold memory of their own.",
        ),
        Lead.STATEMENT,
        (rf"of which (?P<free>{_SIZE}) is free", rf"(?P<free>{_SIZE}) free"),
    ),
    Row(
        "out-of-memory",
        r"(?:CUDA (?:driver )?error|Error \[CUDA\]|HIP error): out of memory|CUDA out of memory\. Allocation",
        "the GPU is out of memory",
        "There was no room for an allocation, or for the driver to start or to load a kernel.",
        ("Look in `nvidia-smi` for other processes on that GPU, and lower the batch or the share reserved up front.",),
    ),
    Row(
        "device-context",
        cuda_error("invalid device context", "context is destroyed", "invalid resource handle")
        + r"|driver error: (?:201|709|400)\b",
        "a kernel was launched with no CUDA context, or with that of another GPU",
        "Triton launches on the thread's current device. A new thread, such as the one that runs the backward pass, "
        "may have none yet, and tensors on a second GPU are not on it.",
        (
            "Call `torch.cuda.set_device(rank)` first in each process and thread, or give each process one GPU with "
            "CUDA_VISIBLE_DEVICES. Launch your own kernels inside `with torch.cuda.device(x.device):`.",
            "Upgrade torch and Triton: later releases make the context themselves.",
            "If it persists on a single GPU, `tritonlint doctor` checks the driver and runs one tiny kernel.",
        ),
        Lead.LAUNCH,
    ),
    Row(
        "invalid-launch",
        r"(?:Error \[(?:CUDA|HIP)\]|CUDA driver error): invalid argument|driver error: 1$"
        r"|error: invalid configuration argument",
        "the driver refused a launch",
        "Most often the grid is too large: its second and third axes hold at most 65,535 programs.",
        ("Split the dimension that grows with your input, such as the batch, into chunks below 65,536.", BLOCKING),
        Lead.LAUNCH,
    ),
    Row(
        "host-pointer",
        r"Pointer argument (?:\(at (?P<position>\d+)\) )?cannot be accessed from Triton",
        "a Triton kernel was given a tensor that is not on its GPU",
        "The tensor is on the CPU, or on another GPU than the current one.",
        (
            Step("Print the device of the kernel's argument {position}, counting from 0.", needs="position"),
            "Move each tensor with `.to(device)`, and launch inside `with torch.cuda.device(x.device):`.",
        ),
        Lead.STATEMENT,
    ),
    Row(
        "cuda-graph",
        r"Error: accessing (?:gradient )?tensor output of CUDAGraphs that has been overwritten",
        "a result of a CUDA graph was used after the next call had overwritten it",
        "In the modes reduce-overhead and max-autotune, every call writes its results to the same memory.",
        (
            "`.clone()` each result that must outlive the next call, outside the compiled function.",
            "Call `torch.compiler.cudagraph_mark_step_begin()` before each step, or use max-autotune-no-cudagraphs.",
        ),
    ),
    Row(
        "cuda-graph",
        cuda_error("not permitted when stream is capturing", "due to a previous error during capture"),
        "a call that waits for the GPU was made while a CUDA graph was being captured",
        "`.item()`, a copy to the CPU, autotuning and a kernel's first compilation cannot be captured.",
        ("Run the function a few times before the capture, and keep such calls out of it.",),
    ),
)

# Each may follow from a fault above, and an earlier one of these explains a later one.
VAGUE_ROWS = (
    Row(
        "device-assert",
        cuda_error("device-side assert triggered", "cudaErrorAssert") + r"|driver error: 710\b",
        "an assert failed in a kernel, and the log lacks the lines that say which",
        f"It is nearly always an index out of range, such as a token id or a label. {_LATE}",
        (
            "Bring the lines with ``Assertion `...` failed``. CUDA prints them to standard error, before the "
            "traceback; in a notebook they go to the server's log.",
            BLOCKING,
        ),
        Lead.ASSERT,
        is_vague=True,
    ),
    Row(
        "library-error",
        r"(?:[Ee]rror|failed).{0,200}?\b(?P<status>CU(?:BLAS|DNN)_STATUS_"
        r"(?:EXECUTION_FAILED|INTERNAL_ERROR|NOT_INITIALIZED|ALLOC_FAILED|MAPPING_ERROR))",
        "cuBLAS or cuDNN failed with {status}",
        "The library is often only the first to notice that an earlier kernel crashed, or that memory ran out.",
        (BLOCKING, "Look in `nvidia-smi` at how much memory is free."),
        Lead.MEMORY,
        is_vague=True,
    ),
    Row(
        "cuda-error",
        r"Error:? (?:CUDA (?:driver )?error|Triton Error \[CUDA\]): (?P<error>\w[\w -]{0,100})",
        "CUDA failed with an error that tritonlint does not know: {error}",
        "An error of CUDA's may come from an earlier call than the one that reports it.",
        (BLOCKING, DOCTOR),
        is_vague=True,
    ),
)
