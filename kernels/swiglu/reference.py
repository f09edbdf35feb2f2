import torch


def reference(gate, up):
    return torch.nn.functional.silu(gate) * up


def scale(gate, up, y_expected):
    # exp() turns the rounding error of its argument into a relative error, until it overflows or vanishes.
    relative = 4 + gate.abs().clamp(max=100)
    # For the results that become zero when exp(-gate) overflows in fp32.
    floor = 1e-24 + 1e-29 * up.abs()
    return y_expected.abs() * relative + floor
