"""The client of kernseal, which scores GPU kernels. `kernseal.v1` holds the raw gRPC stubs."""

from kernseal._async_client import AsyncClient
from kernseal._board import Board, BoardProblem, BoardState, Match, Standing
from kernseal._board_options import BoardOptions
from kernseal._client import Client
from kernseal._errors import (
    BadReceipt,
    KernsealError,
    NoJudgement,
    NoReward,
    NotTimed,
    ServiceError,
)
from kernseal._extract import extract_code
from kernseal._local_server import LocalServer
from kernseal._outcome import Outcome
from kernseal._problem import Problem
from kernseal._problem_source import ImportOptions
from kernseal._receipt import Receipt, sigstore_bundle, verify_receipt
from kernseal._review import Review, review
from kernseal._reward import reward
from kernseal._source import Language, Source
from kernseal._submission import Interface, Settings
from kernseal._suite import Suite
from kernseal._verdict import Interval, Verdict

__all__ = [
    "AsyncClient",
    "BadReceipt",
    "Board",
    "BoardOptions",
    "BoardProblem",
    "BoardState",
    "Client",
    "ImportOptions",
    "Interface",
    "Interval",
    "KernsealError",
    "Language",
    "LocalServer",
    "Match",
    "NoJudgement",
    "NoReward",
    "NotTimed",
    "Outcome",
    "Problem",
    "Receipt",
    "Review",
    "ServiceError",
    "Settings",
    "Source",
    "Standing",
    "Suite",
    "Verdict",
    "extract_code",
    "review",
    "reward",
    "sigstore_bundle",
    "verify_receipt",
]
