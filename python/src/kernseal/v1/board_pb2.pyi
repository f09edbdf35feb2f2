import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from kernseal.v1 import service_pb2 as _service_pb2
from kernseal.v1 import verdict_pb2 as _verdict_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class BoardState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    BOARD_STATE_UNSPECIFIED: _ClassVar[BoardState]
    BOARD_STATE_UPCOMING: _ClassVar[BoardState]
    BOARD_STATE_OPEN: _ClassVar[BoardState]
    BOARD_STATE_JUDGING: _ClassVar[BoardState]
    BOARD_STATE_CLOSED: _ClassVar[BoardState]
BOARD_STATE_UNSPECIFIED: BoardState
BOARD_STATE_UPCOMING: BoardState
BOARD_STATE_OPEN: BoardState
BOARD_STATE_JUDGING: BoardState
BOARD_STATE_CLOSED: BoardState

class BoardProblem(_message.Message):
    __slots__ = ("name", "digest", "resolution")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    RESOLUTION_FIELD_NUMBER: _ClassVar[int]
    name: str
    digest: str
    resolution: float
    def __init__(self, name: _Optional[str] = ..., digest: _Optional[str] = ..., resolution: _Optional[float] = ...) -> None: ...

class Board(_message.Message):
    __slots__ = ("name", "title", "problems", "gpu_model", "software", "open_time", "close_time", "max_attempts", "margin", "cards", "protocol_version", "head_to_head", "max_rematches", "rematch_draws")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    GPU_MODEL_FIELD_NUMBER: _ClassVar[int]
    SOFTWARE_FIELD_NUMBER: _ClassVar[int]
    OPEN_TIME_FIELD_NUMBER: _ClassVar[int]
    CLOSE_TIME_FIELD_NUMBER: _ClassVar[int]
    MAX_ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    MARGIN_FIELD_NUMBER: _ClassVar[int]
    CARDS_FIELD_NUMBER: _ClassVar[int]
    PROTOCOL_VERSION_FIELD_NUMBER: _ClassVar[int]
    HEAD_TO_HEAD_FIELD_NUMBER: _ClassVar[int]
    MAX_REMATCHES_FIELD_NUMBER: _ClassVar[int]
    REMATCH_DRAWS_FIELD_NUMBER: _ClassVar[int]
    name: str
    title: str
    problems: _containers.RepeatedCompositeFieldContainer[BoardProblem]
    gpu_model: str
    software: str
    open_time: _timestamp_pb2.Timestamp
    close_time: _timestamp_pb2.Timestamp
    max_attempts: int
    margin: float
    cards: int
    protocol_version: int
    head_to_head: bool
    max_rematches: int
    rematch_draws: bool
    def __init__(self, name: _Optional[str] = ..., title: _Optional[str] = ..., problems: _Optional[_Iterable[_Union[BoardProblem, _Mapping]]] = ..., gpu_model: _Optional[str] = ..., software: _Optional[str] = ..., open_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., close_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., max_attempts: _Optional[int] = ..., margin: _Optional[float] = ..., cards: _Optional[int] = ..., protocol_version: _Optional[int] = ..., head_to_head: bool = ..., max_rematches: _Optional[int] = ..., rematch_draws: bool = ...) -> None: ...

class BoardEvent(_message.Message):
    __slots__ = ("time", "actor", "nomination", "disqualification", "closing", "rejudging", "extension", "grant", "reinstatement", "reason", "cards")
    class Nomination(_message.Message):
        __slots__ = ("problem", "attempt_id")
        PROBLEM_FIELD_NUMBER: _ClassVar[int]
        ATTEMPT_ID_FIELD_NUMBER: _ClassVar[int]
        problem: str
        attempt_id: str
        def __init__(self, problem: _Optional[str] = ..., attempt_id: _Optional[str] = ...) -> None: ...
    class Disqualification(_message.Message):
        __slots__ = ("entrant",)
        ENTRANT_FIELD_NUMBER: _ClassVar[int]
        entrant: str
        def __init__(self, entrant: _Optional[str] = ...) -> None: ...
    class Closing(_message.Message):
        __slots__ = ()
        def __init__(self) -> None: ...
    class Rejudging(_message.Message):
        __slots__ = ("problems", "protocol_version")
        PROBLEMS_FIELD_NUMBER: _ClassVar[int]
        PROTOCOL_VERSION_FIELD_NUMBER: _ClassVar[int]
        problems: _containers.RepeatedCompositeFieldContainer[BoardProblem]
        protocol_version: int
        def __init__(self, problems: _Optional[_Iterable[_Union[BoardProblem, _Mapping]]] = ..., protocol_version: _Optional[int] = ...) -> None: ...
    class Extension(_message.Message):
        __slots__ = ("close_time",)
        CLOSE_TIME_FIELD_NUMBER: _ClassVar[int]
        close_time: _timestamp_pb2.Timestamp
        def __init__(self, close_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...
    class Grant(_message.Message):
        __slots__ = ("entrant", "attempts")
        ENTRANT_FIELD_NUMBER: _ClassVar[int]
        ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
        entrant: str
        attempts: int
        def __init__(self, entrant: _Optional[str] = ..., attempts: _Optional[int] = ...) -> None: ...
    class Reinstatement(_message.Message):
        __slots__ = ("entrant",)
        ENTRANT_FIELD_NUMBER: _ClassVar[int]
        entrant: str
        def __init__(self, entrant: _Optional[str] = ...) -> None: ...
    TIME_FIELD_NUMBER: _ClassVar[int]
    ACTOR_FIELD_NUMBER: _ClassVar[int]
    NOMINATION_FIELD_NUMBER: _ClassVar[int]
    DISQUALIFICATION_FIELD_NUMBER: _ClassVar[int]
    CLOSING_FIELD_NUMBER: _ClassVar[int]
    REJUDGING_FIELD_NUMBER: _ClassVar[int]
    EXTENSION_FIELD_NUMBER: _ClassVar[int]
    GRANT_FIELD_NUMBER: _ClassVar[int]
    REINSTATEMENT_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    CARDS_FIELD_NUMBER: _ClassVar[int]
    time: _timestamp_pb2.Timestamp
    actor: str
    nomination: BoardEvent.Nomination
    disqualification: BoardEvent.Disqualification
    closing: BoardEvent.Closing
    rejudging: BoardEvent.Rejudging
    extension: BoardEvent.Extension
    grant: BoardEvent.Grant
    reinstatement: BoardEvent.Reinstatement
    reason: str
    cards: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., actor: _Optional[str] = ..., nomination: _Optional[_Union[BoardEvent.Nomination, _Mapping]] = ..., disqualification: _Optional[_Union[BoardEvent.Disqualification, _Mapping]] = ..., closing: _Optional[_Union[BoardEvent.Closing, _Mapping]] = ..., rejudging: _Optional[_Union[BoardEvent.Rejudging, _Mapping]] = ..., extension: _Optional[_Union[BoardEvent.Extension, _Mapping]] = ..., grant: _Optional[_Union[BoardEvent.Grant, _Mapping]] = ..., reinstatement: _Optional[_Union[BoardEvent.Reinstatement, _Mapping]] = ..., reason: _Optional[str] = ..., cards: _Optional[_Iterable[str]] = ...) -> None: ...

class Attempt(_message.Message):
    __slots__ = ("evaluation_id", "entrant", "problem", "state", "receipt_sha256", "unspent")
    EVALUATION_ID_FIELD_NUMBER: _ClassVar[int]
    ENTRANT_FIELD_NUMBER: _ClassVar[int]
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    RECEIPT_SHA256_FIELD_NUMBER: _ClassVar[int]
    UNSPENT_FIELD_NUMBER: _ClassVar[int]
    evaluation_id: str
    entrant: str
    problem: str
    state: _service_pb2.State
    receipt_sha256: str
    unspent: bool
    def __init__(self, evaluation_id: _Optional[str] = ..., entrant: _Optional[str] = ..., problem: _Optional[str] = ..., state: _Optional[_Union[_service_pb2.State, str]] = ..., receipt_sha256: _Optional[str] = ..., unspent: bool = ...) -> None: ...

class Standing(_message.Message):
    __slots__ = ("rank", "entrant", "score", "witness_score", "too_close_to_call", "attempts", "note", "evaluation_ids")
    RANK_FIELD_NUMBER: _ClassVar[int]
    ENTRANT_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    WITNESS_SCORE_FIELD_NUMBER: _ClassVar[int]
    TOO_CLOSE_TO_CALL_FIELD_NUMBER: _ClassVar[int]
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    EVALUATION_IDS_FIELD_NUMBER: _ClassVar[int]
    rank: int
    entrant: str
    score: _verdict_pb2.Interval
    witness_score: float
    too_close_to_call: bool
    attempts: int
    note: str
    evaluation_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, rank: _Optional[int] = ..., entrant: _Optional[str] = ..., score: _Optional[_Union[_verdict_pb2.Interval, _Mapping]] = ..., witness_score: _Optional[float] = ..., too_close_to_call: bool = ..., attempts: _Optional[int] = ..., note: _Optional[str] = ..., evaluation_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class Match(_message.Message):
    __slots__ = ("leader", "challenger", "winner", "awaited", "speedup", "witness_speedup", "note", "evaluation_ids", "rematches")
    LEADER_FIELD_NUMBER: _ClassVar[int]
    CHALLENGER_FIELD_NUMBER: _ClassVar[int]
    WINNER_FIELD_NUMBER: _ClassVar[int]
    AWAITED_FIELD_NUMBER: _ClassVar[int]
    SPEEDUP_FIELD_NUMBER: _ClassVar[int]
    WITNESS_SPEEDUP_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    EVALUATION_IDS_FIELD_NUMBER: _ClassVar[int]
    REMATCHES_FIELD_NUMBER: _ClassVar[int]
    leader: str
    challenger: str
    winner: str
    awaited: bool
    speedup: _verdict_pb2.Interval
    witness_speedup: _verdict_pb2.Interval
    note: str
    evaluation_ids: _containers.RepeatedScalarFieldContainer[str]
    rematches: int
    def __init__(self, leader: _Optional[str] = ..., challenger: _Optional[str] = ..., winner: _Optional[str] = ..., awaited: bool = ..., speedup: _Optional[_Union[_verdict_pb2.Interval, _Mapping]] = ..., witness_speedup: _Optional[_Union[_verdict_pb2.Interval, _Mapping]] = ..., note: _Optional[str] = ..., evaluation_ids: _Optional[_Iterable[str]] = ..., rematches: _Optional[int] = ...) -> None: ...

class BoardRecord(_message.Message):
    __slots__ = ("board", "time", "state", "standings", "events", "attempts", "receipts", "needs_rejudge", "extended_close_time", "matches")
    BOARD_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    STANDINGS_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    RECEIPTS_FIELD_NUMBER: _ClassVar[int]
    NEEDS_REJUDGE_FIELD_NUMBER: _ClassVar[int]
    EXTENDED_CLOSE_TIME_FIELD_NUMBER: _ClassVar[int]
    MATCHES_FIELD_NUMBER: _ClassVar[int]
    board: Board
    time: _timestamp_pb2.Timestamp
    state: BoardState
    standings: _containers.RepeatedCompositeFieldContainer[Standing]
    events: _containers.RepeatedCompositeFieldContainer[BoardEvent]
    attempts: _containers.RepeatedCompositeFieldContainer[Attempt]
    receipts: _containers.RepeatedScalarFieldContainer[str]
    needs_rejudge: bool
    extended_close_time: _timestamp_pb2.Timestamp
    matches: _containers.RepeatedCompositeFieldContainer[Match]
    def __init__(self, board: _Optional[_Union[Board, _Mapping]] = ..., time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., state: _Optional[_Union[BoardState, str]] = ..., standings: _Optional[_Iterable[_Union[Standing, _Mapping]]] = ..., events: _Optional[_Iterable[_Union[BoardEvent, _Mapping]]] = ..., attempts: _Optional[_Iterable[_Union[Attempt, _Mapping]]] = ..., receipts: _Optional[_Iterable[str]] = ..., needs_rejudge: bool = ..., extended_close_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., matches: _Optional[_Iterable[_Union[Match, _Mapping]]] = ...) -> None: ...

class CreateBoardRequest(_message.Message):
    __slots__ = ("board",)
    BOARD_FIELD_NUMBER: _ClassVar[int]
    board: Board
    def __init__(self, board: _Optional[_Union[Board, _Mapping]] = ...) -> None: ...

class CreateBoardResponse(_message.Message):
    __slots__ = ("record",)
    RECORD_FIELD_NUMBER: _ClassVar[int]
    record: BoardRecord
    def __init__(self, record: _Optional[_Union[BoardRecord, _Mapping]] = ...) -> None: ...

class ListBoardsRequest(_message.Message):
    __slots__ = ("page_size", "page_token")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListBoardsResponse(_message.Message):
    __slots__ = ("boards", "next_page_token")
    BOARDS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    boards: _containers.RepeatedCompositeFieldContainer[Board]
    next_page_token: str
    def __init__(self, boards: _Optional[_Iterable[_Union[Board, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class GetBoardRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class GetBoardResponse(_message.Message):
    __slots__ = ("record",)
    RECORD_FIELD_NUMBER: _ClassVar[int]
    record: BoardRecord
    def __init__(self, record: _Optional[_Union[BoardRecord, _Mapping]] = ...) -> None: ...

class SubmitEntryRequest(_message.Message):
    __slots__ = ("board", "evaluation_id", "omit_record")
    BOARD_FIELD_NUMBER: _ClassVar[int]
    EVALUATION_ID_FIELD_NUMBER: _ClassVar[int]
    OMIT_RECORD_FIELD_NUMBER: _ClassVar[int]
    board: str
    evaluation_id: str
    omit_record: bool
    def __init__(self, board: _Optional[str] = ..., evaluation_id: _Optional[str] = ..., omit_record: bool = ...) -> None: ...

class SubmitEntryResponse(_message.Message):
    __slots__ = ("record",)
    RECORD_FIELD_NUMBER: _ClassVar[int]
    record: BoardRecord
    def __init__(self, record: _Optional[_Union[BoardRecord, _Mapping]] = ...) -> None: ...

class CloseBoardRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class CloseBoardResponse(_message.Message):
    __slots__ = ("record",)
    RECORD_FIELD_NUMBER: _ClassVar[int]
    record: BoardRecord
    def __init__(self, record: _Optional[_Union[BoardRecord, _Mapping]] = ...) -> None: ...

class DisqualifyEntryRequest(_message.Message):
    __slots__ = ("board", "entrant", "reason")
    BOARD_FIELD_NUMBER: _ClassVar[int]
    ENTRANT_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    board: str
    entrant: str
    reason: str
    def __init__(self, board: _Optional[str] = ..., entrant: _Optional[str] = ..., reason: _Optional[str] = ...) -> None: ...

class DisqualifyEntryResponse(_message.Message):
    __slots__ = ("record",)
    RECORD_FIELD_NUMBER: _ClassVar[int]
    record: BoardRecord
    def __init__(self, record: _Optional[_Union[BoardRecord, _Mapping]] = ...) -> None: ...

class RejudgeBoardRequest(_message.Message):
    __slots__ = ("name", "reason")
    NAME_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    name: str
    reason: str
    def __init__(self, name: _Optional[str] = ..., reason: _Optional[str] = ...) -> None: ...

class RejudgeBoardResponse(_message.Message):
    __slots__ = ("record",)
    RECORD_FIELD_NUMBER: _ClassVar[int]
    record: BoardRecord
    def __init__(self, record: _Optional[_Union[BoardRecord, _Mapping]] = ...) -> None: ...

class ExtendBoardRequest(_message.Message):
    __slots__ = ("name", "close_time", "reason")
    NAME_FIELD_NUMBER: _ClassVar[int]
    CLOSE_TIME_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    name: str
    close_time: _timestamp_pb2.Timestamp
    reason: str
    def __init__(self, name: _Optional[str] = ..., close_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., reason: _Optional[str] = ...) -> None: ...

class ExtendBoardResponse(_message.Message):
    __slots__ = ("record",)
    RECORD_FIELD_NUMBER: _ClassVar[int]
    record: BoardRecord
    def __init__(self, record: _Optional[_Union[BoardRecord, _Mapping]] = ...) -> None: ...

class GrantAttemptsRequest(_message.Message):
    __slots__ = ("board", "entrant", "attempts", "reason")
    BOARD_FIELD_NUMBER: _ClassVar[int]
    ENTRANT_FIELD_NUMBER: _ClassVar[int]
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    board: str
    entrant: str
    attempts: int
    reason: str
    def __init__(self, board: _Optional[str] = ..., entrant: _Optional[str] = ..., attempts: _Optional[int] = ..., reason: _Optional[str] = ...) -> None: ...

class GrantAttemptsResponse(_message.Message):
    __slots__ = ("record",)
    RECORD_FIELD_NUMBER: _ClassVar[int]
    record: BoardRecord
    def __init__(self, record: _Optional[_Union[BoardRecord, _Mapping]] = ...) -> None: ...

class ReinstateEntryRequest(_message.Message):
    __slots__ = ("board", "entrant", "reason")
    BOARD_FIELD_NUMBER: _ClassVar[int]
    ENTRANT_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    board: str
    entrant: str
    reason: str
    def __init__(self, board: _Optional[str] = ..., entrant: _Optional[str] = ..., reason: _Optional[str] = ...) -> None: ...

class ReinstateEntryResponse(_message.Message):
    __slots__ = ("record",)
    RECORD_FIELD_NUMBER: _ClassVar[int]
    record: BoardRecord
    def __init__(self, record: _Optional[_Union[BoardRecord, _Mapping]] = ...) -> None: ...

class ExportBoardRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class ExportBoardResponse(_message.Message):
    __slots__ = ("envelope",)
    ENVELOPE_FIELD_NUMBER: _ClassVar[int]
    envelope: str
    def __init__(self, envelope: _Optional[str] = ...) -> None: ...
