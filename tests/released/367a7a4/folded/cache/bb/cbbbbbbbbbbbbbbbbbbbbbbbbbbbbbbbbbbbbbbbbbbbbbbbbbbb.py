import torch
import triton
import triton.language as tl
from torch._inductor.runtime import triton_heuristics

@triton_heuristics.pointwise(
    size_hints={'x': 1024},
    triton_meta={'signature': {'in_ptr0': '*fp32', 'out_ptr0': '*fp32', 'xnumel': 'i32'}, 'device': DeviceProperties(type='cuda', index=0), 'constants': {}},
    inductor_meta={'grid_type': 'Grid1D', 'mutated_arg_names': []},
)
@triton.jit
def triton_mm(in_ptr0, out_ptr0, xnumel, XBLOCK: tl.constexpr):
    xindex = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)
    GROUP_M = 8
    xmask = xindex < xnumel
    lanes = tl.arange(0, 48)
    tl.store(out_ptr0 + xindex, tl.load(in_ptr0 + xindex, xmask), xmask)
