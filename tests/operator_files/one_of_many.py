import torch

rows, columns = 128, 8


def mark_best(scores):
    return torch.zeros_like(scores).scatter(1, scores.argmax(1, keepdim=True), 1)


def get_inputs():
    scores = torch.randint(1, 1000000, (rows, columns), dtype=torch.int32)
    scores[0] = 7
    return [scores]
