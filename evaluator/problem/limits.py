"""The limits of base/limits.h that Python needs, to refuse early and name the line.

That file has the reasons. Each name here is its name there, and a test compares the values.
"""

NAME_BYTES = 64
TENSORS = 16
ELEMENTS = 2_147_483_647
EMULATED_ELEMENTS = 524_288
EMULATED_FLOPS = 67_108_864
MOST_TURN_MS = 60_000
DIMENSIONS = 32
CASES = 64
STEPS = 256
SCRATCH_TENSORS = 32
DESCRIPTORS = 64
