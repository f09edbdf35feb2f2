import torch

rows, columns = 256, 6


def route(scores, values):
    return values.gather(1, scores.argmax(1, keepdim=True))


def get_inputs():
    return torch.randint(400, (rows, columns), dtype=torch.int32), torch.randn(rows, columns)
