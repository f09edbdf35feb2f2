import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

# The first that takes a shape is used. On an H100, cuDNN is the fastest.
BACKENDS = [SDPBackend.CUDNN_ATTENTION, SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]


def baseline(q, k, v):
    with sdpa_kernel(BACKENDS, set_priority=True):
        return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
