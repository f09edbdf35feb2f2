import torch


def check(p, index_actual, cols):
    chosen = p.gather(1, index_actual.long().clamp(0, cols - 1)[:, None])[:, 0]
    return torch.where((index_actual >= 0) & (index_actual < cols), p.amax(1) - chosen, torch.inf)
