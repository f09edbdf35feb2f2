"""Turns an organiser's arguments into a Board message."""

from collections.abc import Iterable
from datetime import datetime, timezone
from typing import TypedDict

from google.protobuf.timestamp_pb2 import Timestamp

from kernseal._keywords import check_keywords
from kernseal._problem import Problem
from kernseal.v1 import board_pb2

_DEFAULT_MAX_ATTEMPTS = 10


class BoardOptions(TypedDict, total=False):
    """The keyword arguments of a new board. All are optional, and any other is a TypeError."""

    # One line. By default the board's name.
    title: str
    # The compiler and library versions. Needed only if the model's workers differ.
    software: str
    # With a time zone. By default now.
    open_time: datetime | None
    # With a time zone. By default the board is open until an admin closes it.
    close_time: datetime | None
    # For each entrant and problem: 10 by default.
    max_attempts: int
    # A difference that every problem must resolve, such as 0.01 for 1%. By default there is none.
    margin: float
    # How many GPUs the final uses: 1 by default.
    cards: int
    # The final plays close entries against each other, which may share a place: True by default.
    head_to_head: bool


def build_board(
    name: str, problems: Iterable[str | Problem], gpu_model: str, options: BoardOptions
) -> board_pb2.Board:
    """The message. A mistake of the caller's raises TypeError or ValueError."""
    check_keywords(options, BoardOptions)

    board = board_pb2.Board(
        name=name,
        title=options.get("title"),
        gpu_model=gpu_model,
        software=options.get("software"),
        max_attempts=options.get("max_attempts", _DEFAULT_MAX_ATTEMPTS),
        margin=options.get("margin"),
        cards=options.get("cards"),
    )
    if "head_to_head" in options:
        board.head_to_head = options["head_to_head"]

    # A lone str is one problem, rather than a sequence of characters.
    for problem in [problems] if isinstance(problems, str) else problems:
        board.problems.add(name=problem.name if isinstance(problem, Problem) else problem)

    open_time = options.get("open_time")
    if open_time is not None:
        board.open_time.CopyFrom(timestamp_of("open_time", open_time))

    close_time = options.get("close_time")
    if close_time is not None:
        board.close_time.CopyFrom(timestamp_of("close_time", close_time))

    return board


def timestamp_of(argument: str, time: datetime) -> Timestamp:
    """Raises ValueError for a naive time, which Protobuf would take for UTC."""
    if not isinstance(time, datetime):
        raise TypeError(f"{argument} must be a datetime, not {type(time).__name__}")
    if time.utcoffset() is None:
        raise ValueError(
            f"{argument} must have a time zone, such as tzinfo=timezone.utc, but {time} has none"
        )

    timestamp = Timestamp()
    timestamp.FromDatetime(time.astimezone(timezone.utc))
    return timestamp
