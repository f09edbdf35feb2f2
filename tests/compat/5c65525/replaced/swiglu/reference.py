import torch


def reference(gate, up):
    return torch.nn.functional.silu(gate) * up


def scale(gate, y_expected):
    # exp() turns the rounding error of its argument into a relative error. The last term allows for the results that
    # become zero when exp(-gate) overflows in fp32.
    return y_expected.abs() * (4 + gate.abs()) + 1e-24
