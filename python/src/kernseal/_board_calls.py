"""The calls to BoardService, as steps for both Client and AsyncClient."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from kernseal._board import Board
from kernseal._board_options import BoardOptions, build_board, timestamp_of
from kernseal._calls import Call, Calls, Steps
from kernseal._problem import Problem
from kernseal._verdict import Verdict
from kernseal.v1 import board_pb2


@dataclass(frozen=True)
class BoardCalls:
    """Makes the steps of each call. A failure that retries do not cure raises ServiceError."""

    calls: Calls

    def board(self, name: str) -> Steps[Board]:
        """Fetches one board, with its standings."""
        request = board_pb2.GetBoardRequest(name=name)
        return self._with_retries(Call("GetBoard", request))

    def boards(self) -> Steps[list[Board]]:
        """Fetches every board, from every page of the list."""
        boards = []
        page_token = ""
        while True:
            request = board_pb2.ListBoardsRequest(page_token=page_token)
            page = yield from self.calls.with_retries(Call("ListBoards", request))

            # A listed board lacks its state, its standings and any extension.
            for listed in page.boards:
                board = yield from self.board(listed.name)
                boards.append(board)

            page_token = page.next_page_token
            if not page_token:
                return boards

    def export(self, name: str) -> Steps[str]:
        """Fetches the signed export."""
        request = board_pb2.ExportBoardRequest(name=name)
        response = yield from self.calls.with_retries(Call("ExportBoard", request))

        envelope: str = response.envelope
        return envelope

    def nominate(self, board: str, evaluation: str | Verdict) -> Steps[None]:
        """Makes an evaluation the caller's entry. A verdict without one is a ValueError."""
        evaluation_id = evaluation.evaluation_id if isinstance(evaluation, Verdict) else evaluation
        if evaluation_id is None:
            raise ValueError("this verdict is of no evaluation, so it cannot be nominated")

        request = board_pb2.SubmitEntryRequest(
            board=board, evaluation_id=evaluation_id, omit_record=True
        )
        yield from self.calls.with_retries(Call("SubmitEntry", request))

    def create(
        self, name: str, problems: Iterable[str | Problem], gpu_model: str, options: BoardOptions
    ) -> Steps[Board]:
        """Makes a new board."""
        board = build_board(name, problems, gpu_model, options)
        request = board_pb2.CreateBoardRequest(board=board)
        return self._with_retries(Call("CreateBoard", request))

    def close(self, name: str) -> Steps[Board]:
        """Starts the final."""
        request = board_pb2.CloseBoardRequest(name=name)
        return self._with_retries(Call("CloseBoard", request))

    def extend(self, name: str, close_time: datetime, reason: str) -> Steps[Board]:
        """Moves the closing time."""
        timestamp = timestamp_of("close_time", close_time)
        request = board_pb2.ExtendBoardRequest(name=name, close_time=timestamp, reason=reason)
        return self._with_retries(Call("ExtendBoard", request))

    def grant_attempts(self, board: str, entrant: str, attempts: int, reason: str) -> Steps[Board]:
        """Adds to an entrant's attempts."""
        request = board_pb2.GrantAttemptsRequest(
            board=board, entrant=entrant, attempts=attempts, reason=reason
        )
        return self._once(Call("GrantAttempts", request))

    def disqualify(self, board: str, entrant: str, reason: str) -> Steps[Board]:
        """Takes an entrant out of the ranking."""
        request = board_pb2.DisqualifyEntryRequest(board=board, entrant=entrant, reason=reason)
        return self._with_retries(Call("DisqualifyEntry", request))

    def reinstate(self, board: str, entrant: str, reason: str) -> Steps[Board]:
        """Undoes a disqualification."""
        request = board_pb2.ReinstateEntryRequest(board=board, entrant=entrant, reason=reason)
        return self._with_retries(Call("ReinstateEntry", request))

    def rejudge(self, name: str, reason: str) -> Steps[Board]:
        """Has every entry run again."""
        request = board_pb2.RejudgeBoardRequest(name=name, reason=reason)
        return self._once(Call("RejudgeBoard", request))

    def _with_retries(self, call: Call) -> Steps[Board]:
        response = yield from self.calls.with_retries(call)
        return Board(response.record)

    def _once(self, call: Call) -> Steps[Board]:
        """For a call that would take effect twice if it were repeated after a lost answer."""
        response = yield call
        return Board(response.record)
