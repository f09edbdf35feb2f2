"""The part of a profile that the importer uses, and a draw like the judge's."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import torch

from .tracing import Tensor


@dataclass(frozen=True)
class Distribution:
    mean: float = 0
    std: float = 1
    uniform: bool = False
    row_octaves: int = 0
    element_octaves: int = 0
    clusters: int = 0
    cluster_width: float = 0.001

    def times(self, gain: float) -> "Distribution":
        return dataclasses.replace(self, mean=self.mean * gain, std=self.std * gain)

    def keys(self) -> dict[str, Any]:
        """Those of problem.toml that do not have their default."""
        return {
            key: value for key, value in vars(self).items() if value != getattr(Distribution, key)
        }

    def draw(self, tensor: Tensor) -> Any:
        def within_one(shape: tuple[int, ...]) -> Any:
            return torch.rand(shape) * 2 - 1

        if not tensor.dtype.is_floating_point:
            return torch.randint(*(tensor.origin.bounds or (0, 2)), tensor.shape).to(tensor.dtype)
        z = within_one(tensor.shape) if self.uniform else torch.randn(tensor.shape)
        if self.clusters:
            z = (
                2 * within_one((self.clusters,))[torch.randint(self.clusters, tensor.shape)]
                + self.cluster_width * z
            )
        rows = within_one((*tensor.shape[:-1], 1) if tensor.shape else ())
        octaves = self.row_octaves * rows + self.element_octaves * within_one(tensor.shape)
        return (2**octaves * (self.mean + self.std * z)).to(tensor.dtype)
