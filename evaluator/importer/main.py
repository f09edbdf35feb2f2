"""The converter: the confined process in which importer.cc has a source's code run."""

import os

from ..launch.channel import Channel, prepare_process


def main() -> None:
    prepare_process()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""

    # This imports PyTorch, which reads the environment as it loads.
    from .answers import answer

    channel = Channel()

    def report(step: str, share: float) -> None:
        channel.send({"step": step, "share": share})

    while True:
        request, _ = channel.receive()
        channel.send(answer(request, report))
