"""The code that draws a definition's `random` input.

SOL-ExecBench's harness gives some names a meaning, and its references count on that: a variance
is positive, a decay is negative. Where it uses a constant, the values here vary around it.
"""

import re
from dataclasses import dataclass

WIDE_FLOATS = ("float64", "float32", "float16", "bfloat16")
FP8_TYPES = ("float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz")
FP4_TYPE = "float4_e2m1fn_x2"
POWER_OF_TWO_TYPE = "float8_e8m0fnu"

# For random integers, without the upper end.
INTEGER_RANGES = {
    "bool": (0, 2),
    "uint8": (0, 256),
    "int8": (-128, 128),
    "int16": (-1024, 1024),
    "int32": (-1024, 1024),
    "int64": (-1024, 1024),
}

TYPES = (*WIDE_FLOATS, *FP8_TYPES, FP4_TYPE, POWER_OF_TWO_TYPE, *INTEGER_RANGES)

CAUSAL_NAMES = ("attention_mask", "causal_mask")
BINARY_NAME = re.compile(r"(x|text|aspect_ratio|drop|attention)_mask")
BINARY_WORDS = re.compile(r"binary|\{0, 1\}|0 or 1|1\.0 for valid|0\.0 for masked")
WEIGHT_NAME = re.compile(r"(weight|.*_(weights?|projs?|weight_matrix))\d*")

SOFTMAX = "torch.randn({shape}).softmax(-1)"

# For the names that say all by themselves, the values in fp32.
DRAWS_BY_NAME = {
    r".*norm\d*_weight": "1 + 0.1 * torch.randn({shape})",
    r".*norm\d*_bias": "0.1 * torch.randn({shape})",
    r"cos|cos_cached|rope_cos": "torch.randn({shape}).cos()",
    r"sin|sin_cached|rope_sin": "torch.randn({shape}).sin()",
    r"(.*_)?(rstd|std|variance|var)\d*": "torch.randn({shape}).abs() + 0.1",
    # The decay terms of state-space models.
    r"A": "-0.001 - 0.999 * torch.rand({shape})",
    r"A_log": "-1 - 4 * torch.rand({shape})",
    r"A_cumsum": "(-0.1 * torch.rand({shape})).cumsum(-1)",
    r"g": "-5 * torch.rand({shape})",
    r"(attn|attention|routing)_weights": SOFTMAX,
}


@dataclass
class RandomInput:
    """What decides how an input is drawn."""

    name: str
    dtype: str
    # The code for each side.
    sides: list[str]
    # In lower case.
    description: str
    # Whether its last two sides are equal in every workload.
    is_square: bool
    # The definition's `op_type`.
    operation: str


def is_causal_mask(tensor: RandomInput) -> bool:
    is_described = "attention mask" in tensor.description and "causal" in tensor.description
    return tensor.is_square and (tensor.name in CAUSAL_NAMES or is_described)


def is_binary_mask(tensor: RandomInput) -> bool:
    is_described = tensor.name.endswith("_mask") and BINARY_WORDS.search(tensor.description)
    return bool(is_described or BINARY_NAME.fullmatch(tensor.name))


def holds_probabilities(tensor: RandomInput) -> bool:
    is_described = "softmax" in tensor.description and "output" in tensor.description
    return is_described or (tensor.name == "probs" and tensor.operation == "sampling")


def wide_float_code(tensor: RandomInput, shape: str) -> str:
    """The values, in a type that is yet to be converted."""
    if is_causal_mask(tensor):
        dtype = f"torch.{tensor.dtype}"
        return f"torch.full({shape}, torch.finfo({dtype}).min, dtype={dtype}).triu(1)"
    if is_binary_mask(tensor):
        return f"torch.randint(0, 2, {shape})"

    for pattern, code in DRAWS_BY_NAME.items():
        if re.fullmatch(pattern, tensor.name):
            return code.format(shape=shape)

    if holds_probabilities(tensor):
        return SOFTMAX.format(shape=shape)
    if WEIGHT_NAME.fullmatch(tensor.name) and len(tensor.sides) > 1:
        return f"torch.randn({shape}) * max({tensor.sides[-1]}, 1) ** -0.5"
    return f"torch.randn({shape})"


def draw_code(tensor: RandomInput) -> str:
    """An expression in which the axes are variables."""
    dtype = f"torch.{tensor.dtype}"
    shape = f"[{', '.join(tensor.sides)}]"

    if tensor.dtype in INTEGER_RANGES:
        low, high = INTEGER_RANGES[tensor.dtype]
        return f"torch.randint({low}, {high}, {shape}, dtype={dtype})"

    if tensor.dtype in FP8_TYPES:
        return f"torch.randn({shape}).clamp(-2, 2).to({dtype})"

    # The byte is an exponent with a bias of 127, so these are 1/8 to 8.
    if tensor.dtype == POWER_OF_TWO_TYPE:
        return f"torch.randint(124, 131, {shape}, dtype=torch.uint8).view({dtype})"

    # The declared shape counts numbers, and a byte holds two.
    if tensor.dtype == FP4_TYPE:
        packed = f"[{', '.join(tensor.sides)} // 2]" if tensor.sides else shape
        return f"torch.randint(0, 256, {packed}, dtype=torch.uint8).view({dtype})"

    return f"({wide_float_code(tensor, shape)}).to({dtype})"
