"""The functions that model.py calls in place of PyTorch's own, as text. rewriting.py adds them."""

CONSTANT = '''
def _constant(value, **options):
    """torch.tensor without the copy from the host, which a CUDA graph cannot hold."""
    if isinstance(value, (bool, int, float)):
        return torch.full((), value, **options)
    if isinstance(value, (list, tuple)) and 0 < len(value) <= 64:
        return torch.stack([_constant(item, **options) for item in value])
    return torch.tensor(value, **options)
'''

# A byte holds two e2m1 numbers, the first in its low half. One scale serves 16 numbers of a row,
# or 32 if it is e8m0. The scales come in tiles of 128 rows by 4 columns, and a tile interleaves
# its four groups of 32 rows.
SCALED_MM = '''
def _decode_fp4(packed, scales):
    pairs = packed.view(torch.uint8).to(torch.int32)
    codes = torch.stack([pairs & 15, pairs >> 4], dim=-1).flatten(1)
    steps = (codes & 7).float()
    magnitudes = torch.where(steps <= 4, steps / 2, torch.where(steps == 7, 6.0, steps - 2))
    values = torch.where(codes >= 8, -magnitudes, magnitudes)

    rows, columns = values.shape
    block = 32 if scales.dtype == torch.float8_e8m0fnu else 16
    row_tiles = -(-rows // 128)
    column_tiles = -(-columns // (4 * block))
    tiles = scales.float().reshape(row_tiles, column_tiles, 32, 4, 4)
    by_row = tiles.permute(0, 3, 2, 1, 4).reshape(row_tiles * 128, column_tiles * 4)
    return values * by_row.repeat_interleave(block, dim=1)[:rows, :columns]

def _scaled_mm(input, mat2, scale_a, scale_b, bias=None, scale_result=None, out_dtype=None,
               use_fast_accum=False):
    """torch._scaled_mm, whose fp4 form runs only on Blackwell, for any device."""
    if input.dtype != torch.float4_e2m1fn_x2:
        return torch._scaled_mm(input, mat2, scale_a, scale_b, bias, scale_result, out_dtype,
                                use_fast_accum)

    product = _decode_fp4(input, scale_a) @ _decode_fp4(mat2.t(), scale_b).t()
    return (product if bias is None else product + bias).to(out_dtype)
'''

SCALED_MM_NOTE = (
    "torch._scaled_mm on fp4 is computed by decoding its operands to fp32, so that it runs on any "
    "device. The baseline does not use fp4 tensor cores."
)

# By the name that the rewritten source calls.
STAND_INS = {"_constant": CONSTANT, "_scaled_mm": SCALED_MM}
