import torch

rows, columns = 32, 48


def order(keys):
    return keys.argsort(), keys.sort(stable=True).indices


def get_inputs():
    return [torch.randint(20, (rows, columns), dtype=torch.int32)]
