"""Operators that pick, scatter, join or rearrange elements."""

from __future__ import annotations

from tritonlint.core.aten import shapes
from tritonlint.core.aten.row import Role, Row, copies, depending_on, in_place, may_change

# Each of these flags says whether the old value of an element that is hit goes into its new one.
_PUT = depending_on("accumulate", Role.ACCUMULATE, Role.SCATTER)
_REDUCE = depending_on("include_self", Role.ACCUMULATE, Role.SCATTER)
_PUT_IN_A_COPY = {"self": depending_on("accumulate", Role.READ, Role.PASS_ON)}
_REDUCE_IN_A_COPY = {"self": depending_on("include_self", Role.READ, Role.PASS_ON)}

ROWS = [
    # Gathers.
    Row("index.Tensor", "self, Tensor?[] indices", results=shapes.indexed, values="index"),
    Row("_unsafe_index.Tensor", "self, Tensor?[] indices", results=shapes.indexed),
    Row("gather", "self, int dim, index, *, bool sparse_grad=False", results=shapes.gathered),
    Row("take", "self, index", results=shapes.gathered),
    Row("index_select", "self, int dim, index", results=shapes.index_selected),
    Row("embedding", "weight, indices, int padding_idx=-1, bool scale_grad_by_freq=False, bool sparse=False",
        results=shapes.embedded),
    Row("_embedding_bag _embedding_bag_forward_only",
        "weight, indices, offsets, bool scale_grad_by_freq=False, int mode=0, bool sparse=False, "
        "per_sample_weights=None, bool include_last_offset=False, int padding_idx=-1",
        results=shapes.bags, out="out0 out1 out2 out3"),
    Row("repeat_interleave.Tensor", "repeats, *, int output_size=None",
        results=shapes.counted("output_size", "repeats")),
    Row("repeat_interleave.self_Tensor", "self, repeats, int dim=None, *, int output_size=None"),
    Row("repeat_interleave.self_int", "self, int repeats, int dim=None, *, int output_size=None"),
    Row("_unsafe_masked_index", "self, mask, Tensor?[] indices, Scalar fill"),
    Row("embedding_dense_backward", "grad_output, indices, int num_weights, int padding_idx, bool scale_grad_by_freq"),
    Row("_embedding_bag_backward",
        "grad, indices, offsets, offset2bag, bag_size, maximum_indices, int num_weights, bool scale_grad_by_freq, "
        "int mode, bool sparse, Tensor? per_sample_weights, int padding_idx=-1"),
    Row("_embedding_bag_dense_backward",
        "grad, indices, offset2bag, bag_size, maximum_indices, int num_weights, bool scale_grad_by_freq, int mode, "
        "Tensor? per_sample_weights, int padding_idx=-1"),
    Row("_embedding_bag_per_sample_weights_backward",
        "grad, weight, indices, offsets, offset2bag, int mode, int padding_idx=-1"),
    Row("_jagged_to_padded_dense_forward", "values, Tensor[] offsets, int[] max_lengths, float padding_value=0.0"),
    Row("_padded_dense_to_jagged_forward", "dense, Tensor[] offsets, int total_L=None"),

    # Scatters into a copy of `self`.
    Row("index_put _unsafe_index_put", "self, Tensor?[] indices, values, bool accumulate=False",
        roles=_PUT_IN_A_COPY, results=shapes.like_self),
    Row("put", "self, index, source, bool accumulate=False", roles=_PUT_IN_A_COPY, results=shapes.like_self),
    Row("index_reduce", "self, int dim, index, source, str reduce, *, bool include_self=True",
        roles=_REDUCE_IN_A_COPY, results=shapes.like_self),
    Row("scatter_reduce.two", "self, int dim, index, src, str reduce, *, bool include_self=True",
        roles=_REDUCE_IN_A_COPY, results=shapes.like_self),
    Row("scatter.src", "self, int dim, index, src", roles=copies("self"), results=shapes.like_self),
    Row("scatter.value index_fill.int_Scalar", "self, int dim, index, Scalar value",
        roles=copies("self"), results=shapes.like_self),
    Row("index_copy", "self, int dim, index, source", roles=copies("self"), results=shapes.like_self),
    Row("index_fill.int_Tensor", "self, int dim, index, value", roles=copies("self"), results=shapes.like_self),
    Row("masked_scatter", "self, mask, source", roles=copies("self"), results=shapes.masked),
    Row("slice_scatter", "self, src, int dim=0, int start=None, int end=None, int step=1", roles=copies("self")),
    Row("select_scatter", "self, src, int dim, int index", roles=copies("self")),
    Row("diagonal_scatter", "self, src, int offset=0, int dim1=0, int dim2=1", roles=copies("self")),
    Row("as_strided_scatter", "self, src, int[] size, int[] stride, int storage_offset=None", roles=copies("self")),
    Row("scatter.reduce", "self, int dim, index, src, *, str reduce", results=shapes.like_self),
    Row("scatter.value_reduce", "self, int dim, index, Scalar value, *, str reduce", results=shapes.like_self),
    Row("scatter_add", "self, int dim, index, src", results=shapes.like_self),
    Row("index_add", "self, int dim, index, source, *, Scalar alpha=1", results=shapes.like_self),
    Row("_unsafe_masked_index_put_accumulate", "self, mask, Tensor?[] indices, values"),
    Row("masked_scatter_backward", "grad_output, mask, int[] sizes"),
    Row("slice_backward", "grad_output, int[] input_sizes, int dim, int start, int end, int step"),
    Row("select_backward", "grad_output, int[] input_sizes, int dim, int index"),
    Row("diagonal_backward", "grad_output, int[] input_sizes, int offset, int dim1, int dim2"),
    Row("unfold_backward", "grad_in, int[] input_sizes, int dim, int size, int step"),

    # Scatters in place.
    in_place("index_put_", "self, Tensor?[] indices, values, bool accumulate=False", _PUT, values="index_put"),
    in_place("_index_put_impl_", "self, Tensor?[] indices, values, bool accumulate=False, bool unsafe=False",
        _PUT, values="index_put"),
    in_place("put_", "self, index, source, bool accumulate=False", _PUT),
    in_place("index_reduce_", "self, int dim, index, source, str reduce, *, bool include_self=True", _REDUCE),
    in_place("scatter_reduce_.two", "self, int dim, index, src, str reduce, *, bool include_self=True", _REDUCE),
    in_place("scatter_.src", "self, int dim, index, src", Role.SCATTER),
    in_place("scatter_.value index_fill_.int_Scalar", "self, int dim, index, Scalar value", Role.SCATTER),
    in_place("index_copy_", "self, int dim, index, source", Role.SCATTER),
    in_place("index_fill_.int_Tensor", "self, int dim, index, value", Role.SCATTER),
    in_place("masked_scatter_", "self, mask, source", Role.SCATTER),
    in_place("fill_diagonal_", "self, Scalar fill_value, bool wrap=False", Role.SCATTER),
    in_place("tril_ triu_", "self, int diagonal=0", Role.SCATTER),
    in_place("scatter_.reduce", "self, int dim, index, src, *, str reduce", Role.ACCUMULATE),
    in_place("scatter_.value_reduce", "self, int dim, index, Scalar value, *, str reduce", Role.ACCUMULATE),
    in_place("scatter_add_", "self, int dim, index, src", Role.ACCUMULATE),
    in_place("index_add_", "self, int dim, index, source, *, Scalar alpha=1", Role.ACCUMULATE),

    # Joins and rearrangements.
    Row("cat", "Tensor[] tensors, int dim=0", results=shapes.concatenated),
    Row("flip", "self, int[] dims", results=shapes.like_self, values="flip"),
    Row("roll", "self, int[] shifts, int[] dims=[]", results=shapes.like_self),
    Row("tril triu", "self, int diagonal=0", results=shapes.like_self),
    Row("stack", "Tensor[] tensors, int dim=0"),
    Row("block_diag", "Tensor[] tensors"),
    Row("_chunk_cat", "Tensor[] tensors, int dim, int num_chunks"),
    Row("diag_embed", "self, int offset=0, int dim1=-2, int dim2=-1"),
    Row("repeat", "self, int[] repeats"),
    Row("rot90", "self, int k=1, int[] dims=[0,1]"),
    Row("alias_copy t_copy squeeze_copy", "self"),
    Row("squeeze_copy.dim unsqueeze_copy", "self, int dim"),
    Row("squeeze_copy.dims", "self, int[] dim"),
    Row("as_strided_copy", "self, int[] size, int[] stride, int storage_offset=None"),
    Row("diagonal_copy", "self, int offset=0, int dim1=0, int dim2=1"),
    Row("expand_copy", "self, int[] size, *, bool implicit=False"),
    Row("narrow_copy", "self, int dim, int start, int length"),
    Row("permute_copy", "self, int[] dims"),
    Row("select_copy.int", "self, int dim, int index"),
    Row("slice_copy.Tensor", "self, int dim=0, int start=None, int end=None, int step=1"),
    Row("split_with_sizes_copy", "self, int[] split_sizes, int dim=0"),
    Row("transpose_copy.int", "self, int dim0, int dim1"),
    Row("unbind_copy.int", "self, int dim=0"),
    Row("unfold_copy", "self, int dimension, int size, int step"),
    Row("view_copy", "self, int[] size"),
    Row("view_copy.dtype", "self, ScalarType dtype"),
    Row("fsdp::chunk_cat", "Tensor[] tensors, int dim, int num_chunks, *, out", roles=may_change("out")),
    Row("fsdp::split_with_sizes_copy",
        "all_gather_output, int[] all_gather_input_split_sizes, int dim=0, *, Tensor[] out", roles=may_change("out")),
]  # fmt: skip
