import torch


def baseline(logits, target):
    return torch.nn.functional.cross_entropy(logits.float(), target, reduction="none")
