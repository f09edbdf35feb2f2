"""Honest ways to compute that PyTorch does not take. Their errors widen a problem's limits."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten

# No thread adds more terms than this one after another. A longer sum is taken in blocks.
LONGEST_SERIAL_SUM = 1 << 16
# Blocks have at least the first number of terms, and at most the second are added in turn.
BLOCK_TERMS = 256
MOST_BLOCKS = 4096

# The values of a loss's argument `reduction`. The third takes the sum.
NO_REDUCTION = 0
MEAN_REDUCTION = 1

# The bits of an fp32 number that TF32 lacks.
BEYOND_TF32 = (1 << 13) - 1


def serial_scan(terms: Any, scan: Any = torch.cumsum) -> Any:
    """Along the first side of a matrix, rounded after every step."""
    # On a GPU, one thread scans each column, unless there is only one.
    if terms.is_cuda:
        wide = terms.expand(-1, 2) if terms.shape[1] == 1 else terms
        return scan(wide.contiguous(), 0)[:, : terms.shape[1]]

    step = torch.add if scan is torch.cumsum else torch.mul
    totals = terms.clone(memory_format=torch.contiguous_format)
    rows = totals.unbind()
    for before, row in zip(rows, rows[1:], strict=False):
        step(before, row, out=row)
    return totals


def sum_in_blocks(terms: Any) -> Any:
    """Each block is summed well, and those sums are added in turn, as atomics add them."""
    length = max(BLOCK_TERMS, math.ceil(len(terms) / MOST_BLOCKS))
    whole = len(terms) // length * length

    sums = terms[:whole].unflatten(0, (whole // length, length)).sum(1)
    rest = terms[whole:].sum(0, keepdim=True)
    return serial_scan(torch.cat([sums, rest]))[-1]


def serial_sum(terms: Any) -> Any:
    return serial_scan(terms)[-1] if len(terms) <= LONGEST_SERIAL_SUM else sum_in_blocks(terms)


def sides_of(x: Any, dim: Any) -> list[int]:
    sides = [dim] if isinstance(dim, int) else dim or range(x.dim())
    return sorted(side % x.dim() for side in sides)


class Sums(TorchDispatchMode):  # type: ignore[misc]
    """Has `add_up` take the sums of reductions, softmaxes, norms and losses. Scans are serial."""

    def __init__(self, add_up: Callable[[Any], Any]) -> None:
        """`add_up` sums the rows of a matrix."""
        super().__init__()
        self._add_up = add_up

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if not is_summing(operator, args) or kwargs.get("dtype") not in (None, args[0].dtype):
            return operator(*args, **kwargs)

        options = {key: value for key, value in kwargs.items() if key != "dtype"}
        return SUMMING[operator](self, *args, **options)

    def sum(self, x: Any, dim: Any = None, keepdim: bool = False) -> Any:
        sides = sides_of(x, dim)
        terms = x.movedim(sides, list(range(len(sides))))
        kept = terms.shape[len(sides) :]

        sums = self._add_up(terms.reshape(-1, math.prod(kept)))
        ones = [1 if side in sides else length for side, length in enumerate(x.shape)]
        return sums.reshape(ones if keepdim else kept).clone()

    def mean(self, x: Any, dim: Any = None, keepdim: bool = False) -> Any:
        sums = self.sum(x, dim, keepdim)
        return sums / (x.numel() // sums.numel())

    def nansum(self, x: Any, dim: Any = None, keepdim: bool = False) -> Any:
        return self.sum(x.masked_fill(x.isnan(), 0), dim, keepdim)

    def var_mean(
        self, x: Any, dim: Any = None, *, correction: float | None = None, keepdim: bool = False
    ) -> tuple[Any, Any]:
        mean = self.mean(x, dim, keepdim=True)
        squares = self.sum((x - mean).square(), dim, keepdim)

        freedom = x.numel() // squares.numel() - (1 if correction is None else correction)
        return squares / max(freedom, 0), mean.reshape(squares.shape)

    def std_mean(self, *args: Any, **options: Any) -> tuple[Any, Any]:
        variance, mean = self.var_mean(*args, **options)
        return variance.sqrt(), mean

    def scan(self, x: Any, dim: int, scan: Any) -> Any:
        terms = x.movedim(dim, 0)
        if len(terms) > LONGEST_SERIAL_SUM:
            return scan(x, dim)

        totals = serial_scan(terms.reshape(len(terms), -1), scan)
        return totals.reshape(terms.shape).movedim(0, dim).contiguous()

    def softmax(self, x: Any, dim: int, _to_float: bool) -> Any:
        powers = (x - x.amax(dim, keepdim=True)).exp()
        return (powers / self.sum(powers, dim, keepdim=True)).contiguous()

    def log_softmax(self, x: Any, dim: int, _to_float: bool) -> Any:
        shifted = x - x.amax(dim, keepdim=True)
        return (shifted - self.sum(shifted.exp(), dim, keepdim=True).log()).contiguous()

    def logsumexp(self, x: Any, dim: Any, keepdim: bool = False) -> Any:
        top = x.amax(dim, keepdim=True).nan_to_num(0, 0, 0)
        logs = self.sum((x - top).exp(), dim, keepdim).log()
        return logs + top.reshape(logs.shape)

    def norm(self, x: Any, order: float | None = 2, dim: Any = None, keepdim: bool = False) -> Any:
        order = 2 if order is None else order
        if not 0 < order < math.inf:
            return torch.linalg.vector_norm(x, order, dim, keepdim)
        return self.sum(x.abs() ** order, dim, keepdim) ** (1 / order)

    def layer_norm(self, x: Any, shape: Any, weight: Any, bias: Any, eps: float) -> Any:
        y, *statistics = self._standardised(x.reshape(-1, math.prod(shape)), eps)
        return scaled(y.reshape(x.shape), weight, bias, shape), *statistics

    def rms_norm(self, x: Any, shape: Any, weight: Any, eps: float | None) -> Any:
        sides = list(range(-len(shape), 0))
        eps = torch.finfo(x.dtype).eps if eps is None else eps

        factor = (self.mean(x.square(), sides, keepdim=True) + eps).rsqrt()
        return scaled(x * factor, weight, None, shape).contiguous(), factor

    def group_norm(self, x: Any, weight: Any, bias: Any, *numbers: Any) -> Any:
        batch, channels, _, groups, eps = numbers
        y, *statistics = self._standardised(x.reshape(batch * groups, -1), eps)

        by_channel = scaled(y.reshape(batch, channels, -1), weight, bias, (channels, 1))
        return by_channel.reshape(x.shape), *statistics

    def batch_norm(self, x: Any, weight: Any, bias: Any, *rest: Any) -> Any:
        """An instance norm arrives as one of these too, with a channel for each of its planes."""
        running_mean, *_, eps = rest
        if running_mean is not None:
            # Only to update the running statistics.
            aten.native_batch_norm(x, weight, bias, *rest)

        by_channel = x.transpose(0, 1)
        rows, mean, factor = self._standardised(by_channel.flatten(1), eps)
        rows = scaled(rows, weight, bias, (-1, 1))

        # Later views may count on the input's layout.
        y = torch.empty_like(x).copy_(rows.reshape(by_channel.shape).transpose(0, 1))
        return y, mean.flatten(), factor.flatten()

    def cudnn_batch_norm(self, x: Any, *rest: Any) -> Any:
        """Its last result is a workspace for the backward pass."""
        return *self.batch_norm(x, *rest), x.new_empty(0, dtype=torch.uint8)

    def loss(self, *args: Any, operator: Any) -> Any:
        """PyTorch gives each element's loss, so only their sum is in another order."""
        given = by_name(operator, args)
        reduction = given.get("reduction", MEAN_REDUCTION)

        terms = operator(**given | {"reduction": NO_REDUCTION})
        if reduction == NO_REDUCTION:
            return terms
        return (self.mean if reduction == MEAN_REDUCTION else self.sum)(terms.flatten())

    def nll_loss(self, *args: Any, operator: Any) -> Any:
        """Its mean is over the weights of the targets, whose total is its second result."""
        given = by_name(operator, args)
        loss, total_weight = operator(*args)
        if given["reduction"] == NO_REDUCTION:
            return loss, total_weight

        terms, _ = operator(**given | {"reduction": NO_REDUCTION})
        total = self.sum(terms.flatten())
        return total / total_weight if given["reduction"] == MEAN_REDUCTION else total, total_weight

    def _standardised(self, rows: Any, eps: float) -> tuple[Any, Any, Any]:
        mean = self.mean(rows, 1, keepdim=True)
        centred = rows - mean
        factor = (self.mean(centred.square(), 1, keepdim=True) + eps).rsqrt()
        return centred * factor, mean, factor


def scaled(x: Any, weight: Any, bias: Any, shape: Any) -> Any:
    if weight is not None:
        x = x * weight.reshape(shape)
    return x if bias is None else x + bias.reshape(shape)


def by_name(operator: Any, args: Any) -> dict[str, Any]:
    return dict(zip((each.name for each in operator._schema.arguments), args, strict=False))


LOSSES = (
    aten.mse_loss.default,
    aten.smooth_l1_loss.default,
    aten.huber_loss.default,
    aten.soft_margin_loss.default,
    aten.binary_cross_entropy.default,
    aten.binary_cross_entropy_with_logits.default,
)
NLL_LOSSES = (aten.nll_loss_forward.default, aten.nll_loss2d_forward.default)

SUMMING: dict[Any, Callable[..., Any]] = {
    aten.sum.default: Sums.sum,
    aten.sum.dim_IntList: Sums.sum,
    aten.mean.default: Sums.mean,
    aten.mean.dim: Sums.mean,
    aten.nansum.default: Sums.nansum,
    aten.var.correction: lambda sums, *args, **options: sums.var_mean(*args, **options)[0],
    aten.std.correction: lambda sums, *args, **options: sums.std_mean(*args, **options)[0],
    aten.var_mean.correction: Sums.var_mean,
    aten.std_mean.correction: Sums.std_mean,
    aten.cumsum.default: lambda sums, x, dim: sums.scan(x, dim, torch.cumsum),
    aten.cumprod.default: lambda sums, x, dim: sums.scan(x, dim, torch.cumprod),
    aten._softmax.default: Sums.softmax,
    aten._log_softmax.default: Sums.log_softmax,
    aten.logsumexp.default: Sums.logsumexp,
    aten.linalg_vector_norm.default: Sums.norm,
    aten.norm.Scalar: Sums.norm,
    aten.norm.ScalarOpt_dim: Sums.norm,
    aten.native_layer_norm.default: Sums.layer_norm,
    aten.native_group_norm.default: Sums.group_norm,
    aten.native_batch_norm.default: Sums.batch_norm,
    aten.cudnn_batch_norm.default: Sums.cudnn_batch_norm,
    **{each: partial(Sums.loss, operator=each) for each in LOSSES},
    **{each: partial(Sums.nll_loss, operator=each) for each in NLL_LOSSES},
}

# Newer versions of PyTorch use this on a GPU. Otherwise an RMS norm arrives in parts.
if hasattr(aten, "_fused_rms_norm"):
    SUMMING[aten._fused_rms_norm.default] = Sums.rms_norm

# Unless their argument `training` is true, these use stored statistics and sum nothing.
BATCH_NORMS = (aten.native_batch_norm.default, aten.cudnn_batch_norm.default)
PLACE_OF_TRAINING = 5


def is_summing(operator: Any, args: Any) -> bool:
    """Narrower types are summed in fp32, where the order is lost in their own rounding."""
    if operator not in SUMMING or (operator in BATCH_NORMS and not args[PLACE_OF_TRAINING]):
        return False

    x = args[0]
    return x.dtype in (torch.float32, torch.float64) and x.dim() > 0 and x.numel() > 0


# The places of each product's two operands among its arguments.
PRODUCTS = {
    aten.mm.default: (0, 1),
    aten.bmm.default: (0, 1),
    aten.convolution.default: (0, 1),
    aten.addmm.default: (1, 2),
    aten.baddbmm.default: (1, 2),
}


class TruncatedProducts(TorchDispatchMode):  # type: ignore[misc]
    """Cuts the operands of products to TF32 without rounding, as tl.dot does."""

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        args = list(args)
        for place in PRODUCTS.get(operator, ()):
            if args[place].dtype == torch.float32:
                args[place] = (args[place].view(torch.int32) & ~BEYOND_TF32).view(torch.float32)
        return operator(*args, **kwargs or {})


SERIAL = "serial sums"
BLOCKED = "blocked sums"
TRUNCATED = "truncated TF32 products"

# By the names of the variants.
ORDERS: dict[str, Callable[[], Any]] = {
    SERIAL: lambda: Sums(serial_sum),
    BLOCKED: lambda: Sums(sum_in_blocks),
    TRUNCATED: TruncatedProducts,
}
