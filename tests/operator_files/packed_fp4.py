import torch

rows, columns = 32, 48


def signs(packed, x):
    low_is_negative = packed.view(torch.uint8) & 8 != 0
    return torch.where(low_is_negative, -x, x)


def get_inputs():
    bits = torch.randint(256, (rows, columns), dtype=torch.uint8)
    return bits.view(torch.float4_e2m1fn_x2), torch.randn(rows, columns)
