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
def triton_poi_fused_neg_0(in_ptr0, out_ptr0, xnumel, XBLOCK: tl.constexpr):
    xindex = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)
    xmask = xindex < xnumel
    tl.store(out_ptr0 + (xindex), 2 * tl.load(in_ptr0 + (xindex - 8), xmask), xmask)

@triton_heuristics.pointwise(
    size_hints={'x': 1024},
    triton_meta={'signature': {'in_ptr0': '*fp32', 'out_ptr0': '*fp32', 'xnumel': 'i32'}, 'device': DeviceProperties(type='cuda', index=0), 'constants': {}},
    inductor_meta={'grid_type': 'Grid1D', 'mutated_arg_names': []},
)
@triton.jit
def triton_poi_fused_abs_1(in_ptr0, out_ptr0, xnumel, XBLOCK: tl.constexpr):
    xindex = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)
    xmask = xindex < xnumel
    tl.store(out_ptr0 + (xindex), 2 * tl.load(in_ptr0 + (xindex - 4), xmask), xmask)


def call(args):
    x, = args
    assert_size_stride(x, (20, 30), (30, 1))
    with torch.cuda._DeviceGuard(0):
        torch.cuda.set_device(0)
        buf0 = empty_strided_cuda((600, ), (1, ), torch.float32)
        triton_poi_fused_neg_0.run(x, buf0, 600, stream=get_raw_stream(0))
        buf1 = empty_strided_cuda((600, ), (1, ), torch.float32)
        triton_poi_fused_abs_1.run(x, buf1, 600, stream=get_raw_stream(0))
        return (buf0, buf1, )
