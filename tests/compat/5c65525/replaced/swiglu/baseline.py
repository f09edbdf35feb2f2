import torch


def baseline(gate, up):
    return (torch.nn.functional.silu(gate.float()) * up.float()).to(gate.dtype)
