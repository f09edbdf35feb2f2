import torch

rows, columns = 32, 48


def mix(pair, settings, unused):
    first, second = pair
    return {"total": first + settings["bias"], "more": (None, second * settings["gain"])}


def get_inputs():
    pair = torch.randn(rows, columns), torch.randn(rows, columns)
    return pair, {"bias": torch.randn(columns), "gain": 3.0}, None
