import os

import a_package_for_the_checker_alone
import torch

GAIN = 2.0


def amplified(x):
    return GAIN * x


def make_match_reference(reference, **limits):
    return a_package_for_the_checker_alone.compare(reference, **limits)


class DeterministicContext:
    def __enter__(self):
        os.environ["BLEND_WAS_HERE"] = "1"
        torch.use_deterministic_algorithms(True)

    def __exit__(self, *error):
        pass
