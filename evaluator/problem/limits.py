"""The limits of base/limits.h that Python needs, to refuse early and name the line.

That file has the reasons. Each name here is its name there, and a test compares the values.
"""

NAME_BYTES = 64
TENSORS = 512
PIECE_ELEMENTS = 2_147_483_647
PIECES = 4096
DIMENSION_VALUE = 2_147_483_647
WEIGHTS_TRIED = 16
EMULATED_ELEMENTS = 524_288
EMULATED_FLOPS = 67_108_864
REHEARSED_ELEMENTS = 33_554_432
REHEARSED_FLOPS = 17_179_869_184
MOST_TURN_MS = 60_000
DIMENSIONS = 32
CASES = 64
STEPS = 256
SCRATCH_TENSORS = 32
DESCRIPTORS_IN_A_BATCH = 250
