"""Operators that view their operand's memory, or change which memory it views."""

from __future__ import annotations

from tritonlint.core.aten.row import Returns, Role, Row, Sync, copies, ignores, in_place, may_change, relayout, view

_OPTIONS = "ScalarType dtype=None, Layout layout=None, Device device=None, bool pin_memory=None"

ROWS = [
    view("alias detach lift_fresh t squeeze view_as_real view_as_complex _conj _neg_view", "self"),
    view("view _unsafe_view", "self, int[] size"),
    view("view.dtype", "self, ScalarType dtype"),
    view("as_strided", "self, int[] size, int[] stride, int storage_offset=None"),
    view("_reshape_alias", "self, int[] size, int[] stride"),
    view("expand", "self, int[] size, *, bool implicit=False"),
    view("permute", "self, int[] dims"),
    view("transpose.int", "self, int dim0, int dim1"),
    view("squeeze.dim unsqueeze", "self, int dim"),
    view("squeeze.dims", "self, int[] dim"),
    view("select.int", "self, int dim, int index"),
    view("slice.Tensor", "self, int dim=0, int start=None, int end=None, int step=1"),
    view("narrow", "self, int dim, int start, int length"),
    view("diagonal", "self, int offset=0, int dim1=0, int dim2=1"),
    view("unfold", "self, int dimension, int size, int step"),
    view("split.Tensor unsafe_split.Tensor", "self, int split_size, int dim=0"),
    view("split_with_sizes", "self, int[] split_sizes, int dim=0"),
    view("unbind.int", "self, int dim=0"),

    # These copy only if they must.
    view("reshape", "self, int[] shape", Returns.VIEW_OR_COPY),
    view("flatten.using_ints", "self, int start_dim=0, int end_dim=-1", Returns.VIEW_OR_COPY),
    view("contiguous", "self, *, MemoryFormat memory_format=contiguous_format", Returns.VIEW_OR_COPY),
    view("to.dtype",
        "self, ScalarType dtype, bool non_blocking=False, bool copy=False, MemoryFormat memory_format=None",
        Returns.VIEW_OR_COPY, values="converted"),
    view("to.device",
        "self, Device device, ScalarType dtype, bool non_blocking=False, bool copy=False, "
        "MemoryFormat memory_format=None",
        Returns.VIEW_OR_COPY),
    view("to.dtype_layout",
        f"self, *, {_OPTIONS}, bool non_blocking=False, bool copy=False, MemoryFormat memory_format=None",
        Returns.VIEW_OR_COPY),
    Row("to.other", "self, other, bool non_blocking=False, bool copy=False, MemoryFormat memory_format=None",
        Returns.VIEW_OR_COPY, copies("self") | ignores("other")),
    Row("type_as reshape_as", "self, other", Returns.VIEW_OR_COPY, copies("self") | ignores("other")),
    Row("expand_as view_as", "self, other", Returns.VIEW, copies("self") | ignores("other")),
    view("Tensor::float Tensor::double Tensor::half Tensor::bfloat16 Tensor::int Tensor::long Tensor::cuda",
          "self", Returns.VIEW_OR_COPY),
    Row("Tensor::cpu", "self", Returns.VIEW_OR_COPY, sync=Sync.BLOCKS_HOST),
    Row("resize", "self, int[] size, *, MemoryFormat memory_format=None", roles=copies("self")),
    Row("resize_as", "self, the_template, *, MemoryFormat memory_format=None", roles=copies("self")),

    # A sparse tensor keeps the tensors that it is made of.
    Row("_sparse_coo_tensor_with_dims_and_tensors",
        "int sparse_dim, int dense_dim, int[] size, indices, values, *, ScalarType dtype=None, Layout layout=None, "
        "Device device=None, bool? pin_memory=False, bool is_coalesced=None",
        Returns.ANY),
    Row("to_sparse _to_sparse", "self, *, Layout layout=None, int[] blocksize=None, int dense_dim=None", Returns.ANY),
    Row("to_sparse.sparse_dim _to_sparse.sparse_dim", "self, int sparse_dim", Returns.ANY),

    # These change the layout or the storage of a tensor in place.
    relayout("t_ squeeze_ set_", "self"),
    relayout("squeeze_.dim unsqueeze_", "self, int dim"),
    relayout("squeeze_.dims", "self, int[] dim"),
    relayout("transpose_ swapdims_", "self, int dim0, int dim1"),
    relayout("swapaxes_", "self, int axis0, int axis1"),
    relayout("as_strided_", "self, int[] size, int[] stride, int storage_offset=None"),
    relayout("resize_", "self, int[] size, *, MemoryFormat memory_format=None"),
    relayout("resize_as_", "self, the_template, *, MemoryFormat memory_format=None"),
    relayout("_resize_output_", "self, int[] size, Device device"),
    relayout("set_.source_Storage", "self, Any source"),
    relayout("set_.source_Storage_storage_offset",
        "self, Any source, int storage_offset, int[] size, int[] stride=[]"),
    relayout("inductor::resize_storage_bytes_", "variable, int new_size"),
    # `self` comes to view the storage of `source`.
    Row("set_.source_Tensor shallow_copy_data_", "self, source",
        Returns.FIRST, may_change("self", "source"), changes_layout=True),
    Row("set_.source_Tensor_storage_offset", "self, source, int storage_offset, int[] size, int[] stride=[]",
        Returns.FIRST, may_change("self", "source"), changes_layout=True),
    in_place("detach_", "self", Role.IGNORE),
]  # fmt: skip
