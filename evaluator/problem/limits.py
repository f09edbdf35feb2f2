"""The limits of base/limits.h that Python needs, to refuse early and name the line.

That file has the reasons. Each name here is its name there, and a test compares the values.
"""

NAME_BYTES = 64
TENSORS = 16
DIMENSIONS = 32
CASES = 64
STEPS = 256
SCRATCH_TENSORS = 32
DESCRIPTORS = 64
