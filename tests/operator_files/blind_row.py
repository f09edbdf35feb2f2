import torch

side = 24


def log_total(logits):
    visible = torch.ones(side, side).tril(-1).log()
    return (logits + visible).logsumexp(1)


def get_inputs():
    return [torch.randn(side, side)]
