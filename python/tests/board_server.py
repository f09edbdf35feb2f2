"""A stand-in for a server that has boards."""

from concurrent.futures import ThreadPoolExecutor

import grpc
from stand_ins import scored

from kernseal.v1 import board_pb2, board_pb2_grpc, service_pb2, service_pb2_grpc

GPU_MODEL = "NVIDIA H100 80GB HBM3"
EXPORT = '{"payloadType": "application/vnd.in-toto+json"}'


def record_of(name, state="BOARD_STATE_OPEN", **fields):
    """The record of a board whose one problem is vector_add."""
    board = board_pb2.Board(name=name, gpu_model=GPU_MODEL, problems=[{"name": "vector_add"}])
    return board_pb2.BoardRecord(board=board, state=state, **fields)


class BoardServer(board_pb2_grpc.BoardServiceServicer, service_pb2_grpc.EvaluationServiceServicer):
    """Lists what it is asked, and answers with what the test has set. It applies no rules.

    Attributes:
        records: By the boards' names. At first there is one, "winter", which is open.
        measurement: The verdict of every evaluation.
        failures: By a method's name, the codes with which its next calls fail.
        calls: The method and the request of every call, in order.
    """

    PAGE_SIZE = 2

    def __init__(self):
        self.records = {"winter": record_of("winter")}
        self.measurement = scored(2.0)
        self.failures = {}
        self.calls = []

        self._server = grpc.server(ThreadPoolExecutor(2))
        board_pb2_grpc.add_BoardServiceServicer_to_server(self, self._server)
        service_pb2_grpc.add_EvaluationServiceServicer_to_server(self, self._server)
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()

    @property
    def methods(self):
        """Those that were called, in order."""
        return [method for method, _ in self.calls]

    def requests(self, method):
        """Those of one method, in order."""
        return [request for called, request in self.calls if called == method]

    def Evaluate(self, request, context):
        self._receive(request, context)

        evaluation_id = f"evaluation-{len(self.requests('Evaluate'))}"
        evaluation = service_pb2.Evaluation(
            id=evaluation_id, state="STATE_DONE", verdict=self.measurement
        )
        evaluation.verdict.evaluation_id = evaluation_id
        return service_pb2.EvaluateResponse(evaluation=evaluation)

    def ListBoards(self, request, context):
        self._receive(request, context)

        names = sorted(name for name in self.records if name >= request.page_token)
        page, rest = names[: self.PAGE_SIZE], names[self.PAGE_SIZE :]
        boards = [self.records[name].board for name in page]
        return board_pb2.ListBoardsResponse(boards=boards, next_page_token=min(rest, default=""))

    def ExportBoard(self, request, context):
        self._receive(request, context)
        return board_pb2.ExportBoardResponse(envelope=EXPORT)

    def SubmitEntry(self, request, context):
        self._receive(request, context)
        return board_pb2.SubmitEntryResponse()

    def CreateBoard(self, request, context):
        self._receive(request, context)
        return board_pb2.CreateBoardResponse(record={"board": request.board})

    def _answer_with_record(self, request, context):
        method = self._receive(request, context)

        name = request.name if hasattr(request, "name") else request.board
        if name not in self.records:
            context.abort(grpc.StatusCode.NOT_FOUND, "there is no such board")

        response_class = getattr(board_pb2, method + "Response")
        return response_class(record=self.records[name])

    GetBoard = CloseBoard = ExtendBoard = RejudgeBoard = _answer_with_record
    GrantAttempts = DisqualifyEntry = ReinstateEntry = _answer_with_record

    def _receive(self, request, context):
        """Lists the call, fails it if the test says so, and gives its method's name."""
        method = request.DESCRIPTOR.name.removesuffix("Request")
        self.calls.append((method, request))

        if self.failures.get(method):
            code = self.failures[method].pop(0)
            context.abort(grpc.StatusCode[code], "as the test says")
        return method

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.stop(None).wait()
