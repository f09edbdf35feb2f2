from typing import TypeVar

input_t = TypeVar("input_t")
output_t = TypeVar("output_t")
