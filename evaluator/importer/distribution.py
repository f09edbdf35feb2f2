"""The part of a profile that the importer uses, and a draw like the judge's."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import torch

from .tensor import Tensor

# As in domain.cc: no normal value of the judge's lies further out, nor any centre of a cluster.
NORMAL_REACH = 6.8
CLUSTER_REACH = 2


def within_one(shape: tuple[int, ...]) -> Any:
    """Uniform between -1 and 1."""
    return torch.rand(shape) * 2 - 1


@dataclass(frozen=True)
class Distribution:
    """How a profile draws one tensor. The names and the defaults are those of problem.toml."""

    mean: float = 0
    std: float = 1
    uniform: bool = False
    row_octaves: int = 0
    element_octaves: int = 0
    clusters: int = 0
    cluster_width: float = 0.001

    @property
    def size(self) -> float:
        """That of a typical element."""
        return math.hypot(self.mean, self.std)

    @property
    def reach(self) -> float:
        """No element is larger."""
        octaves = self.row_octaves + self.element_octaves
        return (abs(self.mean) + self._furthest_from_mean()) * 2.0**octaves

    @property
    def is_positive(self) -> bool:
        return self.mean > self._furthest_from_mean()

    def _furthest_from_mean(self) -> float:
        standard = 1 if self.uniform else NORMAL_REACH
        if self.clusters:
            standard = CLUSTER_REACH + self.cluster_width * standard
        return self.std * standard

    def times(self, gain: float) -> "Distribution":
        return dataclasses.replace(self, mean=self.mean * gain, std=self.std * gain)

    def keys(self) -> dict[str, Any]:
        """Those of problem.toml that do not have their default."""
        defaults = vars(Distribution())
        return {key: value for key, value in vars(self).items() if value != defaults[key]}

    def draw(self, tensor: Tensor) -> Any:
        """From PyTorch's default generator. Integers are uniform within their bounds."""
        shape = tensor.held_shape
        if not tensor.is_float:
            low, high = tensor.origin.integer_range
            return torch.randint(low, high, shape).to(tensor.held_dtype)

        standard = within_one(shape) if self.uniform else torch.randn(shape)
        if self.clusters:
            centres = 2 * within_one((self.clusters,))
            chosen = torch.randint(self.clusters, shape)
            standard = centres[chosen] + self.cluster_width * standard

        values = self.mean + self.std * standard
        if self.row_octaves or self.element_octaves:
            row_octaves = self.row_octaves * within_one((*shape[:-1], 1))
            element_octaves = self.element_octaves * within_one(shape)
            values *= 2 ** (row_octaves + element_octaves)

        # As the judge's draw does, this stays within the type.
        largest = torch.finfo(tensor.dtype).max if tensor.dtype.itemsize < 4 else math.inf
        return values.clamp(-largest, largest).to(tensor.dtype)
