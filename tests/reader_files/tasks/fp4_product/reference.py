import torch


def generate_input(m, n, k, seed):
    def operand(rows):
        return torch.randint(256, (rows, k // 2), dtype=torch.uint8).view(torch.float4_e2m1fn_x2)

    def scales(rows):
        return torch.randint(1, 5, (rows * k // 16,)).to(torch.float8_e4m3fn)

    return operand(m), operand(n), scales(m), scales(n)


def ref_kernel(data):
    a, b, a_scales, b_scales = data
    return torch._scaled_mm(a, b.t(), a_scales, b_scales, out_dtype=torch.float32)
