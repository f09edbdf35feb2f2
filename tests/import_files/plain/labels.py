"""The range of the labels follows the number of classes."""

import torch

tokens = 4096
classes = 1000


def losses(logits, labels):
    return torch.nn.functional.cross_entropy(logits, labels, reduction="none")


def get_inputs():
    return torch.randn(tokens, classes), torch.randint(classes, (tokens,))
