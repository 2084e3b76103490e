"""The prover's pointers and accesses. Each access is recorded with all that holds where it runs."""

from __future__ import annotations

from collections.abc import Sequence

from tritonlint.analysis.symbolic import contents
from tritonlint.analysis.symbolic.casts import observed
from tritonlint.analysis.symbolic.record import Address, BlockPlace, Descriptor, MemoryAccess
from tritonlint.analysis.symbolic.state import State
from tritonlint.core.graph.dtypes import ANY, I32, DType
from tritonlint.core.language.shapes import shape_of
from tritonlint.core.language.values import Block, Pointer, Tensor, TensorDescriptor
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr, Kind, free, opaque


class SymbolicMemory:
    def __init__(self, state: State) -> None:
        self._state = state

    def add_offset(self, pointer: Pointer, offset: Block, as_signed: bool = False) -> Address:
        old: Address = pointer.handle
        step = observed(self._state, offset.handle, I32 if as_signed else offset.dtype)
        return Address(old.dtype, old.param, build.add(old.offset, step), old.shift)

    def as_pointer(self, tensor: Tensor, element: DType) -> Address:
        if not isinstance(tensor, Pointer) or tensor.dtype is ANY:
            return Address(element, None)
        old: Address = tensor.handle
        return Address(element, old.param, 0, build.add(old.shift, build.mul(old.offset, old.dtype.size)))

    def as_integer(self, pointer: Pointer, dtype: DType) -> Expr:
        address = self._state.unknown_integer("an address", dtype.low, dtype.high, shape_of(pointer), Kind.DATA)
        self._state.addresses |= address.bit
        return address

    def load(self, pointer: Pointer, mask: Block | None, other: Block | None) -> Expr:
        state, dtype, shape = self._state, pointer.dtype, shape_of(pointer)
        live = mask.handle if mask else 1
        self.record("load", "load", pointer, mask)
        value = contents.read(state, pointer.handle, live)
        if other is not None:
            return state.result(dtype, shape, build.where(live, value, other.handle))
        if not dtype.is_integer:
            return build.where(live, value, opaque("undefined"))
        if live != 1 and pointer.handle.param in state.known_contents:
            # What a masked lane is left with need not lie in the buffer's range.
            junk = state.unknown_integer("what a masked load leaves", dtype.low, dtype.high, shape, Kind.DATA)
            return build.where(live, value, junk)
        return value

    def store(self, pointer: Pointer, value: Block, mask: Block | None) -> None:
        self.record("store", "store", pointer, mask, value.handle)

    def atomic(self, op: str, pointer: Pointer, operands: Sequence[Block], mask: Block | None) -> Expr:
        self.record("atomic", op, pointer, mask, operands[-1].handle if operands else opaque("unknown"))
        return self._state.data(pointer.dtype, shape_of(pointer), "unknown")

    def overhang(self, op: str, pointer: Pointer, value: Block, mask: Block) -> None:
        self._state.record.accesses[-1].overhang = mask.handle

    def describe(self, descriptor: TensorDescriptor) -> None:
        state, strides = self._state, tuple(stride.handle for stride in descriptor.strides)
        state.record.descriptors.append((state.site, Descriptor(descriptor.base.handle, strides), state.flow))

    def place_block(self, descriptor: TensorDescriptor, offsets: Sequence[Block], is_write: bool) -> None:
        state, base, starts = self._state, descriptor.base.handle, tuple(offset.handle for offset in offsets)
        place = BlockPlace(state.site, base, starts, descriptor.block_shape[-1], is_write, state.flow)
        state.record.block_places.append(place)

    def unknown_access(
        self, kind: str, operation: str, pointer: Pointer | None, mask: Block | None = None, reason: str = ""
    ) -> None:
        self.record(kind, operation, pointer, mask, opaque("unknown") if kind in ("store", "atomic") else None, reason)

    def record(
        self,
        kind: str,
        operation: str,
        pointer: Pointer | None,
        mask: Block | None = None,
        value: Expr | None = None,
        reason: str = "",
    ) -> None:
        """Notes an access. `reason` says why it cannot be checked, if it cannot."""
        state, address, lanes = self._state, None, 0
        if pointer and pointer.handle.param is not None:
            address, lanes = pointer.handle, state.lane_bits(pointer.shape or ())
        else:
            reason = reason or "its pointer is not modelled"
        live = mask.handle if mask else 1
        access = MemoryAccess(
            state.site, kind, operation, address, live, value, state.flow, lanes, state.barriers, reason, state.folded
        )
        if kind == "atomic":
            access.scope, state.scope = state.scope, "gpu"
        state.record.accesses.append(access)

    def access_count(self) -> int:
        return len(self._state.record.accesses)

    def buffer_of(self, pointer: Pointer) -> str | None:
        address: Address = pointer.handle
        return address.param

    def may_be_address(self, block: Block) -> bool:
        return bool(free(block.handle) & self._state.addresses)
