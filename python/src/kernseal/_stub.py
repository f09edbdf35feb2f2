"""The gRPC methods that a client can call."""

import grpc

from kernseal.v1.board_pb2_grpc import BoardServiceStub
from kernseal.v1.service_pb2_grpc import EvaluationServiceStub


class Stub(EvaluationServiceStub, BoardServiceStub):
    """The methods of both services, whose names all differ. It does not own the channel."""

    def __init__(self, channel: grpc.Channel | grpc.aio.Channel) -> None:
        EvaluationServiceStub.__init__(self, channel)
        BoardServiceStub.__init__(self, channel)
