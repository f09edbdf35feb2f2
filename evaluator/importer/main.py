"""The process that importer.cc starts. It answers each question that comes over its channel."""

import os

from ..launch.channel import answer_all, prepare_process


def main() -> None:
    prepare_process()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""

    # This imports PyTorch, which reads the environment as it loads.
    from .answers import answer

    answer_all(answer)
