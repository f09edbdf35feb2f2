"""The element types of problem.toml, as PyTorch has them. data_type.h has them for C++."""

import torch

DTYPE_OF_NAME = {
    "f64": torch.float64,
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "e4m3": torch.float8_e4m3fn,
    "e5m2": torch.float8_e5m2,
    "i8": torch.int8,
    "u8": torch.uint8,
    "i16": torch.int16,
    "i32": torch.int32,
    "u32": torch.uint32,
    "i64": torch.int64,
}

# The types that a problem lacks, and holds as integers of the same width. PyTorch can do almost no
# arithmetic on the wide unsigned ones.
PACKED_AS = {
    torch.bool: torch.uint8,
    torch.uint16: torch.int16,
    torch.uint32: torch.int32,
    torch.uint64: torch.int64,
}

# Older versions of PyTorch lack some of these.
for _name in ("float8_e4m3fnuz", "float8_e5m2fnuz", "float8_e8m0fnu", "float4_e2m1fn_x2"):
    if hasattr(torch, _name):
        PACKED_AS[getattr(torch, _name)] = torch.uint8

# All the types that an imported source may use.
NAME_OF_DTYPE = {dtype: name for name, dtype in DTYPE_OF_NAME.items()}
NAME_OF_DTYPE |= {dtype: NAME_OF_DTYPE[held_as] for dtype, held_as in PACKED_AS.items()}
