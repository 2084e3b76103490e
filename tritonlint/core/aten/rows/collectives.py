"""Operators that exchange data between ranks, and those that order work on streams.

A functional collective returns at once, and `wait_tensor` makes the stream wait for it. The operators of symmetric
memory run on the current stream like any kernel. What other ranks do to a symmetric buffer is not modelled.
"""

from __future__ import annotations

from tritonlint.core.aten import shapes
from tritonlint.core.aten.row import Returns, Role, Row, Sync, ignores, in_place, may_change, view

_STARTS = Sync.STARTS_COLLECTIVE

ROWS = [
    Row("_c10d_functional::all_gather_into_tensor", "input, int group_size, Any group_name, Any config=None",
        results=shapes.rows_by_group("mul"), sync=_STARTS),
    Row("_c10d_functional_autograd::all_gather_into_tensor", "input, int group_size, Any group_name",
        results=shapes.rows_by_group("mul"), sync=_STARTS),
    Row("_c10d_functional::reduce_scatter_tensor",
        "input, str reduce_op, int group_size, Any group_name, Any config=None",
        results=shapes.rows_by_group("floordiv"), sync=_STARTS),
    Row("_c10d_functional_autograd::reduce_scatter_tensor", "input, str reduce_op, int group_size, Any group_name",
        results=shapes.rows_by_group("floordiv"), sync=_STARTS),
    Row("_c10d_functional::all_reduce", "input, Any reduce_op, Any group_name, Any config=None", sync=_STARTS),
    Row("_c10d_functional::broadcast _c10d_functional::scatter", "input, int src, Any group_name", sync=_STARTS),
    Row("_c10d_functional::all_to_all_single",
        "input, int[] output_split_sizes, int[] input_split_sizes, Any group_name, Any config=None", sync=_STARTS),
    Row("_c10d_functional_autograd::all_to_all_single",
        "input, int[] output_split_sizes, int[] input_split_sizes, Any group_name", sync=_STARTS),
    Row("_c10d_functional::all_reduce_coalesced", "Tensor[] inputs, Any reduce_op, Any group_name, Any config=None",
        sync=_STARTS),
    Row("_c10d_functional::all_gather_into_tensor_coalesced",
        "Tensor[] inputs, int group_size, Any group_name, Any config=None", sync=_STARTS),
    Row("_c10d_functional::reduce_scatter_tensor_coalesced",
        "Tensor[] inputs, str reduce_op, int group_size, Any group_name, Any config=None", sync=_STARTS),
    Row("_c10d_functional::gather", "input, int dst, Any group_name", sync=_STARTS),
    Row("_c10d_functional::reduce", "input, int dst, Any reduce_op, Any group_name", sync=_STARTS),
    Row("_c10d_functional::isend", "tensor, int dst, int tag, str group_name", sync=_STARTS),
    Row("_c10d_functional::all_gather_into_tensor_out", "input, int group_size, Any group_name, Any config=None",
         sync=_STARTS),
    Row("_c10d_functional::reduce_scatter_tensor_out", "input, str reduce_op, int group_size, Any group_name",
         sync=_STARTS),
    in_place("_c10d_functional::all_reduce_", "input, Any reduce_op, Any group_name, Any config=None", sync=_STARTS),
    in_place("_c10d_functional::all_reduce_coalesced_",
        "Tensor[] inputs, Any reduce_op, Any group_name, Any config=None", sync=_STARTS),
    # It reads on one rank and writes on the others.
    in_place("_c10d_functional::broadcast_", "input, int src, Any group_name", Role.UNKNOWN, sync=_STARTS),
    in_place("_c10d_functional::irecv", "tensor, int src, int tag, str group_name", Role.FILL, sync=_STARTS),
    Row("_c10d_functional::batch_p2p_ops",
        "str[] op_list, int[] peer_list, int[] tag_list, Tensor[] tensors, str group_name",
        Returns.ANY, may_change("tensors"), sync=_STARTS),
    in_place("_c10d_functional::wait_tensor", "tensor", Role.IGNORE, sync=Sync.AWAITS_COLLECTIVE),
    in_place("_c10d_functional::wait_tensors", "Tensor[] tensors", Role.IGNORE, sync=Sync.AWAITS_COLLECTIVE),
    in_place("c10d_functional::wait_tensor", "self", Role.IGNORE, sync=Sync.AWAITS_COLLECTIVE),
    view("_c10d_functional::_wrap_tensor_autograd", "input"),

    # The first functional collectives, which name their group by its ranks.
    Row("c10d_functional::all_reduce", "self, str reduceOp, str tag, int[] ranks, int group_size", sync=_STARTS),
    Row("c10d_functional::broadcast", "self, int src, str tag, int[] ranks, int group_size", sync=_STARTS),
    Row("c10d_functional::all_gather_into_tensor", "shard, str tag, int[] ranks, int group_size", sync=_STARTS),
    Row("c10d_functional::reduce_scatter_tensor", "input, str reduceOp, str tag, int[] ranks, int group_size",
        sync=_STARTS),
    Row("c10d_functional::all_to_all_single",
        "input, int[]? output_split_sizes, int[]? input_split_sizes, str tag, int[] ranks, int group_size",
        sync=_STARTS),
    Row("c10d_functional::all_reduce_coalesced", "Tensor[] self, str reduceOp, str tag, int[] ranks, int group_size",
        sync=_STARTS),
    Row("c10d_functional::all_gather_into_tensor_coalesced", "Tensor[] input, str tag, int[] ranks, int group_size",
        sync=_STARTS),
    Row("c10d_functional::reduce_scatter_tensor_coalesced",
        "Tensor[] inputs, str reduceOp, str tag, int[] ranks, int group_size", sync=_STARTS),
    Row("_dtensor::shard_dim_alltoall", "input, int gather_dim, int shard_dim, Any group_name"),

    # Symmetric memory.
    Row("symm_mem::one_shot_all_reduce symm_mem::multimem_one_shot_all_reduce",
        "input, str reduce_op, str group_name"),
    in_place("symm_mem::two_shot_all_reduce_ symm_mem::multimem_all_reduce_", "input, str reduce_op, str group_name"),
    Row("symm_mem::one_shot_all_reduce_out symm_mem::multimem_one_shot_all_reduce_out",
        "input, str reduce_op, str group_name, out", Returns.ANY, {"out": Role.FILL}),
    Row("symm_mem::multimem_all_gather_out", "input, str group_name, out", Returns.ANY, {"out": Role.FILL}),
    Row("symm_mem::one_shot_all_reduce_copy", "symm_buffer, local_input, str reduce_op, str group_name",
        roles=may_change("symm_buffer")),

    # The front ends turn the other operators of the library `streams` into events.
    Row("streams::record_stream", "tensor, int stream_index", roles=ignores("tensor"), sync=Sync.KEEPS_MEMORY),
    Row("record_stream", "self, Any s", roles=ignores("self"), sync=Sync.KEEPS_MEMORY),
]  # fmt: skip
