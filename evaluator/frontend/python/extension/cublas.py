"""Records a product of cuBLAS's as one operator of PyTorch's, over views of the same memory."""

import ctypes
import struct
from typing import Any, NamedTuple

import torch

from ..report import Report
from .bridge import Services
from .host import Host

# By cudaDataType.
DTYPES = {0: torch.float32, 1: torch.float64, 2: torch.float16, 14: torch.bfloat16}

# The format of alpha and beta for `struct`, by cublasComputeType_t. For the others it is "f".
FACTOR_FORMATS = {64: "e", 65: "e", 70: "d", 71: "d"}
# The compute types that round float32 inputs to fewer bits.
FAST_COMPUTE_TYPES = (74, 75, 77)


class Matrices(NamedTuple):
    """As cublas_v2.h describes them."""

    address: int
    type: int
    is_transposed: bool
    leading: int
    batch_stride: int

    def can_hold(self, rows: int, columns: int) -> bool:
        return self.leading >= max(1, columns if self.is_transposed else rows)


def read_factor(address: int, compute_type: int) -> float:
    layout = FACTOR_FORMATS.get(compute_type, "f")
    return float(struct.unpack(layout, ctypes.string_at(address, struct.calcsize(layout)))[0])


def multiply(
    left: torch.Tensor, right: torch.Tensor, out: torch.Tensor, alpha: float, beta: float
) -> None:
    is_batched = out.dim() == 3
    wider = {} if out.dtype == left.dtype else {"out_dtype": out.dtype}

    if (alpha, beta) == (1, 0):
        product = torch.bmm if is_batched else torch.mm
        product(left, right, **wider, out=out)
    else:
        product_and_sum = torch.baddbmm if is_batched else torch.addmm
        product_and_sum(out, left, right, **wider, beta=beta, alpha=alpha, out=out)


class Cublas:
    def __init__(self, host: Host, report: Report) -> None:
        self._host = host
        self._report = report

    def services(self) -> Services:
        return {"cublas_product": self._product, "cublas_reduced_precision": self._note_precision}

    def _note_precision(self) -> None:
        self._report.note("cuBLAS's math mode was ignored: the problem sets a product's precision.")

    def _product(
        self, sizes: Any, first: Any, second: Any, result: Any, factors: Any, compute_type: int
    ) -> bool:
        """False for arguments that cuBLAS would refuse."""
        m, n, k, batches = sizes
        a, b, c = Matrices(*first), Matrices(*second), Matrices(*result)

        if min(sizes) < 0 or not (a.can_hold(m, k) and b.can_hold(k, n) and c.can_hold(m, n)):
            self._report.note(
                f"cuBLAS refused a product as CUBLAS_STATUS_INVALID_VALUE: m={m}, n={n}, k={k}, "
                f"lda={a.leading}, ldb={b.leading}, ldc={c.leading}."
            )
            return False
        if 0 in (m, n, batches):
            return True

        if not {a.type, b.type, c.type} <= set(DTYPES):
            kinds = "float16, bfloat16, float32 or float64"
            self._report.refuse("UNSUPPORTED", f"a product of cuBLAS's must be of {kinds}")
        if compute_type in FAST_COMPUTE_TYPES:
            self._note_precision()

        # In PyTorch's row-major terms, this is the product of the transposes in the other order.
        alpha, beta = (read_factor(address, compute_type) for address in factors)
        left = self._transposes(b, k, n, batches)
        right = self._transposes(a, m, k, batches)
        multiply(left, right, self._transposes(c, m, n, batches), alpha, beta)
        return True

    def _transposes(self, matrices: Matrices, rows: int, columns: int, count: int) -> torch.Tensor:
        shape = [columns, rows]
        strides = [1, matrices.leading] if matrices.is_transposed else [matrices.leading, 1]
        if count > 1:
            shape.insert(0, count)
            strides.insert(0, matrices.batch_stride)
        return self._host.tensor_at(matrices.address, DTYPES[matrices.type], shape, strides)
