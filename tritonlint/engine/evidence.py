"""What a finding hands to `--verify`: plain JSON data, with every size concrete.

kind        compile | wrap | bounds | zero-division | padding | race | grid | alignment | mutation | scalar
            | pointer-type | argument-count | wrapper-name | device
kernel      name         the def to launch
            source       its constants, helpers and def, each function under a bare `@triton.jit`; no imports
            triton       the oldest Triton that it may have been written for, such as "2.0"
            capability   of the recorded GPU, such as 90; or None
launch      signature    {parameter: "*fp32" | "i32" | "constexpr" ...}, complete and in order
            constants    {parameter: value} for each constexpr, block sizes included
            scalars      {parameter: number}; those that the wrapper does not determine are left out
            buffers      {parameter: {storage, offset, extent, dtype}}: arguments with one `storage` number alias;
                         `offset` and `extent` are bytes, `dtype` is the tensor's own. Any may be None, and a kernel
                         without a launch has no buffers
            grid         [x, y, z], or None
            divisible_by_16   the parameters with that hint
span        [line, column, end line, end column] in kernel.source of the faulty expression (columns count from 1,
            ends are exclusive): the refused operation, the first operation that wraps, the division, the access, the
            reduction call, or the accumulating assignment
instances   the lanes of the witness (two for a race, the store first), each with
            span         the access at which the fault is seen; for a wrapped value, the store or reduction it reaches
            program      [x, y, z]
            lane         positions within the block, outermost axis first, for the axes that matter
            pointer      the parameter that is accessed, or None
            offset       in elements from that parameter as the machine computes it, or None
            data         [{span, pointer, offset, value}]: what the load at each span must read
detail      by kind. wrap: exact, machine, dtype. bounds: first and end, the valid offsets. padding: axis (such as "x"
            or "r0_": its lanes past `{axis}numel` are padding), sink (store | atomic | reduction | accumulator), neutral.
            alignment, mutation, scalar, pointer-type: parameter; alignment also what (pointer | integer | descriptor).
            wrapper-name: name. device: problem (no-guard | no-set-device | mismatch), guard, stream, kernel, buffers
wrapper     for pointer-type, argument-count, wrapper-name and device: text, the module; line, in that text
"""
