"""Facts that take more than one field of a Verdict message to read."""

from kernseal.v1 import verdict_pb2


def own_share_of(verdict: verdict_pb2.Verdict) -> float | None:
    """The share of the scored time that is not PyTorch's, or None if nothing was scored."""
    if verdict.outcome != verdict_pb2.SCORED:
        return None
    if verdict.HasField("own_share"):
        return verdict.own_share

    # A server that signs no share performs no library steps.
    return 0.0 if verdict.library_operators else 1.0


def asks_for_unsupported(verdict: verdict_pb2.Verdict) -> bool:
    """Whether the submission itself used something that the server lacks."""
    return verdict.outcome == verdict_pb2.UNSUPPORTED and verdict.failure.side == "submission"
