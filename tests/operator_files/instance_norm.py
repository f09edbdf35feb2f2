import torch

terms = 65536


def normalised(x):
    return torch.nn.functional.instance_norm(x)


def get_inputs():
    return [torch.rand(1, 2, terms)]
