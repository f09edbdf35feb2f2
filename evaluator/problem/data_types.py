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

# The types that an imported source may use. A bool is stored as a byte. PyTorch can do almost no
# arithmetic on uint32, so no source could be screened with it.
NAME_OF_DTYPE = {dtype: name for name, dtype in DTYPE_OF_NAME.items() if dtype != torch.uint32}
NAME_OF_DTYPE[torch.bool] = "u8"
