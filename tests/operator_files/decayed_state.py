import torch

rows, columns = 32, 48


def step(x, state):
    state.mul_(0.5).add_(x)
    return state * state


def get_inputs():
    return torch.randn(rows, columns), torch.randn(rows, columns)
