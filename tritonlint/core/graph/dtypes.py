"""Element types, and their names in kernel signatures (`fp32`), in Triton (`float32`) and in torch (`float`)."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True, eq=False, slots=True)
class DType:
    """There is one object for each type, so types are compared with `is`."""

    name: str  # as a signature spells it
    kind: str  # bool, int, uint, float, or "?" where the input does not say
    bits: int
    long_name: str  # as Triton spells it
    low: int = 0  # the range of an integer type
    high: int = 0
    # These follow from the others. They are fields, since the interpreters ask for them at every operation.
    size: int = field(init=False)  # the bytes that one element takes in memory
    is_integer: bool = field(init=False)
    is_fp8: bool = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", max(self.bits // 8, 1))
        object.__setattr__(self, "is_integer", self.kind in ("int", "uint", "bool"))
        object.__setattr__(self, "is_fp8", self.kind == "float" and self.bits == 8)

    def __str__(self) -> str:
        return self.long_name


_SIGNED = [DType(f"i{n}", "int", n, f"int{n}", -(2 ** (n - 1)), 2 ** (n - 1) - 1) for n in (8, 16, 32, 64)]
_UNSIGNED = [DType(f"u{n}", "uint", n, f"uint{n}", 0, 2**n - 1) for n in (8, 16, 32, 64)]
_FLOATS = [
    *(DType(f"fp{n}", "float", n, f"float{n}") for n in (16, 32, 64)),
    DType("bf16", "float", 16, "bfloat16"),
    *(DType(f"fp8{form}", "float", 8, f"float8{form}") for form in ("e4nv", "e5", "e4b8", "e5b16", "e4b15")),
]
BOOL = DType("i1", "bool", 1, "int1", 0, 1)
ANY = DType("?", "?", 0, "unknown")

BY_SIGNATURE = {dtype.name: dtype for dtype in (BOOL, *_SIGNED, *_UNSIGNED, *_FLOATS)} | {"u1": BOOL}
BY_TRITON_NAME = {dtype.long_name: dtype for dtype in BY_SIGNATURE.values()}
BY_TORCH_NAME = {
    **BY_TRITON_NAME,
    **{
        torch_name: BY_SIGNATURE[name]
        for torch_name, name in {
            "bool": "i1", "long": "i64", "int": "i32", "half": "fp16", "float": "fp32", "double": "fp64",
            "float8_e4m3fn": "fp8e4nv", "float8_e5m2": "fp8e5", "float8_e4m3fnuz": "fp8e4b8",
            "float8_e5m2fnuz": "fp8e5b16", "float8_e8m0fnu": "u8", "float4_e2m1fn_x2": "u8",
        }.items()
    },
    **{f"complex{n}": DType(f"c{n}", "?", n, f"complex{n}") for n in (32, 64, 128)},
}  # fmt: skip
I32, I64, U32, U64 = (BY_SIGNATURE[name] for name in ("i32", "i64", "u32", "u64"))
FP16, BF16, FP32, FP64 = (BY_SIGNATURE[name] for name in ("fp16", "bf16", "fp32", "fp64"))


def torch_name(dtype: DType) -> str:
    """Return the name that torch prints for a type, such as "float32" or "float8_e4m3fn"."""
    if dtype is BOOL:
        return "bool"
    if dtype.is_fp8:
        return next((name for name, known in BY_TORCH_NAME.items() if known is dtype and "_" in name), dtype.long_name)
    return dtype.long_name
