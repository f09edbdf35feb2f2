"""A leaderboard, as a server describes it."""

import enum
from dataclasses import dataclass
from datetime import datetime, timezone

from kernseal._verdict import Interval
from kernseal.v1 import board_pb2


class BoardState(str, enum.Enum):
    """The states of board.proto. Each equals its name."""

    UPCOMING = "UPCOMING"
    OPEN = "OPEN"
    # Closed, and its final has not ended.
    JUDGING = "JUDGING"
    CLOSED = "CLOSED"
    # From a server that is newer than this package.
    UNKNOWN = "UNKNOWN"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class BoardProblem:
    """One of a board's problems, as the board pins it."""

    name: str
    digest: str
    # The least difference that the board can resolve on it, such as 0.1 for 10%. None if the server
    # did not say.
    resolution: float | None


@dataclass(frozen=True)
class Standing:
    """One entrant's line on a board."""

    # From 1. Entries can share a rank in a final that is head to head. None if it does not rank.
    rank: int | None
    entrant: str
    # The geometric mean of its speedups. None for an entry that does not rank.
    score: Interval | None
    # The measurements do not put it ahead of every entry below it.
    too_close_to_call: bool
    attempts: int
    # Why it does not rank.
    note: str


@dataclass(frozen=True)
class Match:
    """Two close entries of a final, timed against each other."""

    # The entrants, by the low ends of their scores.
    leader: str
    challenger: str
    # One of those two. None for a draw, and while it is awaited.
    winner: str | None
    awaited: bool
    # Of the challenger over the leader. None unless it was timed.
    speedup: Interval | None
    # Why it was not timed.
    note: str
    # How often it was played again, since its result was narrow.
    rematches: int = 0


@dataclass(frozen=True, repr=False)
class Board:
    """A board as it stood when it was fetched. It is plain data, and can be pickled."""

    # Its settings as it was created, its standings and its history.
    proto: board_pb2.BoardRecord

    @property
    def name(self) -> str:
        """What the client's methods call it, such as "winter"."""
        return self.proto.board.name

    @property
    def title(self) -> str:
        """One line for people to read."""
        return self.proto.board.title

    @property
    def state(self) -> BoardState:
        """Only an OPEN board takes entries."""
        try:
            name = board_pb2.BoardState.Name(self.proto.state)
            return BoardState(name.removeprefix("BOARD_STATE_"))
        except ValueError:
            return BoardState.UNKNOWN

    @property
    def gpu_model(self) -> str:
        """The whole name of the model that it ranks on."""
        return self.proto.board.gpu_model

    @property
    def problems(self) -> tuple[BoardProblem, ...]:
        """As the last rejudging pinned them, or else as the board was created."""
        pinned = self.proto.board.problems
        for event in self.proto.events:
            if event.HasField("rejudging"):
                pinned = event.rejudging.problems

        return tuple(
            BoardProblem(problem.name, problem.digest, problem.resolution or None)
            for problem in pinned
        )

    @property
    def max_attempts(self) -> int:
        """For each entrant and problem, before any grant."""
        return self.proto.board.max_attempts

    @property
    def open_time(self) -> datetime:
        """In UTC."""
        return self.proto.board.open_time.ToDatetime(timezone.utc)

    @property
    def close_time(self) -> datetime | None:
        """The closing time that is set, after any extension, in UTC. None if none is set.

        An admin may close the board before then.
        """
        if self.proto.HasField("extended_close_time"):
            return self.proto.extended_close_time.ToDatetime(timezone.utc)
        if self.proto.board.HasField("close_time"):
            return self.proto.board.close_time.ToDatetime(timezone.utc)
        return None

    @property
    def needs_rejudge(self) -> bool:
        """Whether it has not closed, and is pinned to an older way of timing than the server's."""
        return self.proto.needs_rejudge

    @property
    def standings(self) -> tuple[Standing, ...]:
        """The best first."""
        return tuple(_standing_of(standing) for standing in self.proto.standings)

    @property
    def matches(self) -> tuple[Match, ...]:
        """Those of its final, if that is head to head."""
        return tuple(_match_of(match) for match in self.proto.matches)

    def __repr__(self) -> str:
        return f"Board({self.name!r})"


def _standing_of(standing: board_pb2.Standing) -> Standing:
    score = None
    if standing.HasField("score"):
        score = Interval(standing.score.value, standing.score.low, standing.score.high)

    return Standing(
        rank=standing.rank or None,
        entrant=standing.entrant,
        score=score,
        too_close_to_call=standing.too_close_to_call,
        attempts=standing.attempts,
        note=standing.note,
    )


def _match_of(match: board_pb2.Match) -> Match:
    speedup = None
    if match.HasField("speedup"):
        speedup = Interval(match.speedup.value, match.speedup.low, match.speedup.high)

    return Match(
        leader=match.leader,
        challenger=match.challenger,
        winner=match.winner or None,
        awaited=match.awaited,
        speedup=speedup,
        note=match.note,
        rematches=match.rematches,
    )
