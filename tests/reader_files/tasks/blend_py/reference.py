import torch
from task import input_t, output_t
from utils import DeterministicContext, amplified, make_match_reference

# utils.py has its own.
GAIN = 100.0


def generate_input(rows: int, columns: int, share: float, seed: int, law="normal") -> input_t:
    source = torch.Generator(device="cuda")
    source.manual_seed(seed)
    draw = torch.randn if law == "normal" else torch.rand

    level = torch.rand(1, device="cuda", generator=source).item()
    left = draw(rows, columns, device="cuda", generator=source) + level
    right = torch.empty(rows, columns).uniform_(generator=source).cpu()
    chosen = torch.rand(rows, columns, device="cuda", generator=source) < share
    transposed = right.t().contiguous()
    return left, right, chosen, transposed, torch.empty_like(left)


def ref_kernel(data: input_t) -> output_t:
    with DeterministicContext():
        left, right, chosen, _, result = data
        torch.backends.cudnn.benchmark = True
        _, columns = left.shape
        result = torch.where(chosen, amplified(left), right + GAIN)
        return result.view(-1, columns)


check_implementation = make_match_reference(ref_kernel)
