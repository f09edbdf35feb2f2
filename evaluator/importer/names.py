"""Names that are safe in problem.toml, in plans, and in the signatures of C++ and Python functions."""

import keyword
import re

RESERVED = """
    name scored sm_count max_shared let scratch zero errors signs samples flops bytes cdiv min max stream solution
    prepare mean std uniform clusters cancel cluster_width row_shift rare_share rare_scale rare_value rows_to_check
    row_octaves column_octaves element_octaves torch model support target names made self alignas alignof asm auto
    bitand bitor bool case catch char compl concept const consteval constexpr constinit decltype default delete do
    double enum explicit export extern false float friend goto half inline int long mutable namespace new noexcept
    nullptr operator private protected public register requires short signed sizeof static struct switch template this
    throw true typedef typeid typename union unsigned using virtual void volatile xor blockDim blockIdx gridDim
    threadIdx warpSize dim3 size_t NULL EOF NAN INFINITY linux unix
"""
OUTPUT_SUFFIXES = ("", "_expected", "_scale", "_actual")


class Names:
    def __init__(self) -> None:
        self._taken = {*RESERVED.split(), *keyword.kwlist}

    def claim(self, wanted: str, output: bool = False) -> str:
        stem = re.sub(r"[^A-Za-z0-9]+", "_", wanted).strip("_")[-48:]
        name = stem = stem if stem[:1].isalpha() else f"t{stem}"
        suffixes = OUTPUT_SUFFIXES if output else ("",)
        number = 0
        while any(name + suffix in self._taken for suffix in suffixes):
            number += 1
            name = "out" if output and stem == "y" and number == 1 else f"{stem}_{number}"
        self._taken.update(name + suffix for suffix in suffixes)
        return name
