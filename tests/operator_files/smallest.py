import torch

rows, columns = 32, 48


def place(scores):
    return scores.argmin(0)


def get_inputs():
    return [torch.randint(1000, (rows, columns)) // 100]
