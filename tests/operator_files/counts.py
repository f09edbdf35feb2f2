import torch

count = 2048


def tally(labels):
    return labels.bincount(minlength=100)


def get_inputs():
    return [torch.randint(100, (count,))]
