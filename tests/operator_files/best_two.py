import torch

rows, columns = 32, 48


def best(scores):
    return scores.topk(2)


def get_inputs():
    return [torch.randint(-8, 8, (rows, columns)).half()]
