"""Names that are safe in problem.toml, in plans, and in C++ and Python signatures."""

import keyword
import re

# Those of problem.toml, of plans and of the pack's own Python.
RESERVED_BY_KERNSEAL = """
    name scored sm_count max_shared let scratch zero errors signs samples flops bytes cdiv min max
    stream solution prepare mean std uniform clusters cancel cluster_width row_shift rare_share
    rare_scale rare_value rows_to_check row_octaves column_octaves element_octaves torch model
    support target names made self results pieces emulation_only variant
"""

# Keywords, built-in names and macros. Those that Python has too are left to `keyword`.
RESERVED_BY_CUDA = """
    alignas alignof asm auto bitand bitor bool case catch char compl concept const consteval
    constexpr constinit decltype default delete do double enum explicit export extern false float
    friend goto half inline int long mutable namespace new noexcept nullptr operator private
    protected public register requires short signed sizeof static struct switch template this throw
    true typedef typeid typename union unsigned using virtual void volatile xor blockDim blockIdx
    gridDim threadIdx warpSize dim3 size_t NULL EOF NAN INFINITY linux unix
"""

# An output also takes these names, which the oracle makes from its own.
OUTPUT_SUFFIXES = ("", "_expected", "_scale", "_actual", "_unchecked")

# A long path keeps its end, which says the most.
MAX_STEM_CHARACTERS = 48


def identifier_like(wanted: str) -> str:
    stem = re.sub(r"[^A-Za-z0-9]+", "_", wanted).strip("_")
    stem = stem[-MAX_STEM_CHARACTERS:]
    return stem if stem[:1].isalpha() else f"t{stem}"


class Names:
    """Hands out the names of one problem's tensors and numbers, each only once."""

    def __init__(self) -> None:
        self._taken = {*RESERVED_BY_KERNSEAL.split(), *RESERVED_BY_CUDA.split(), *keyword.kwlist}

    def claim(self, wanted: str, is_output: bool = False) -> str:
        """A name like `wanted`, with a number after it if need be."""
        stem = identifier_like(wanted)
        suffixes = OUTPUT_SUFFIXES if is_output else ("",)

        name = stem
        number = 0
        while any(name + suffix in self._taken for suffix in suffixes):
            number += 1
            # Where an input is called y, this reads better than y_1.
            is_second_y = is_output and stem == "y" and number == 1
            name = "out" if is_second_y else f"{stem}_{number}"

        self._taken.update(name + suffix for suffix in suffixes)
        return name
