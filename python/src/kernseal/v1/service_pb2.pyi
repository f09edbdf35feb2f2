import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from kernseal.v1 import problem_pb2 as _problem_pb2
from kernseal.v1 import verdict_pb2 as _verdict_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class DeviceKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    DEVICE_KIND_UNSPECIFIED: _ClassVar[DeviceKind]
    DEVICE_KIND_GPU: _ClassVar[DeviceKind]
    DEVICE_KIND_CPU: _ClassVar[DeviceKind]

class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STATE_UNSPECIFIED: _ClassVar[State]
    STATE_QUEUED: _ClassVar[State]
    STATE_RUNNING: _ClassVar[State]
    STATE_DONE: _ClassVar[State]
    STATE_CANCELLED: _ClassVar[State]
DEVICE_KIND_UNSPECIFIED: DeviceKind
DEVICE_KIND_GPU: DeviceKind
DEVICE_KIND_CPU: DeviceKind
STATE_UNSPECIFIED: State
STATE_QUEUED: State
STATE_RUNNING: State
STATE_DONE: State
STATE_CANCELLED: State

class SourceFile(_message.Message):
    __slots__ = ("name", "content")
    NAME_FIELD_NUMBER: _ClassVar[int]
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    name: str
    content: bytes
    def __init__(self, name: _Optional[str] = ..., content: _Optional[bytes] = ...) -> None: ...

class ProblemSource(_message.Message):
    __slots__ = ("file", "entry", "shapes", "precision", "libraries", "min_own_share", "max_bytes", "compile", "time_limit_seconds")
    FILE_FIELD_NUMBER: _ClassVar[int]
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    SHAPES_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    LIBRARIES_FIELD_NUMBER: _ClassVar[int]
    MIN_OWN_SHARE_FIELD_NUMBER: _ClassVar[int]
    MAX_BYTES_FIELD_NUMBER: _ClassVar[int]
    COMPILE_FIELD_NUMBER: _ClassVar[int]
    TIME_LIMIT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    file: SourceFile
    entry: str
    shapes: str
    precision: str
    libraries: str
    min_own_share: float
    max_bytes: int
    compile: bool
    time_limit_seconds: int
    def __init__(self, file: _Optional[_Union[SourceFile, _Mapping]] = ..., entry: _Optional[str] = ..., shapes: _Optional[str] = ..., precision: _Optional[str] = ..., libraries: _Optional[str] = ..., min_own_share: _Optional[float] = ..., max_bytes: _Optional[int] = ..., compile: bool = ..., time_limit_seconds: _Optional[int] = ...) -> None: ...

class BuildSettings(_message.Message):
    __slots__ = ("options", "sweeps")
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    SWEEPS_FIELD_NUMBER: _ClassVar[int]
    options: _verdict_pb2.CompilerOptions
    sweeps: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, options: _Optional[_Union[_verdict_pb2.CompilerOptions, _Mapping]] = ..., sweeps: _Optional[_Iterable[str]] = ...) -> None: ...

class Submission(_message.Message):
    __slots__ = ("problem", "files", "old_files", "check_only", "device", "nonce", "options", "interface", "want_ptx", "want_step_times", "gpu_model", "cards", "control", "source", "effort", "practice", "compile_only", "architecture", "sweeps", "choices", "want_sass", "want_profile", "want_profile_report", "want_sanitizer", "old_settings", "match")
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    OLD_FILES_FIELD_NUMBER: _ClassVar[int]
    CHECK_ONLY_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    NONCE_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    INTERFACE_FIELD_NUMBER: _ClassVar[int]
    WANT_PTX_FIELD_NUMBER: _ClassVar[int]
    WANT_STEP_TIMES_FIELD_NUMBER: _ClassVar[int]
    GPU_MODEL_FIELD_NUMBER: _ClassVar[int]
    CARDS_FIELD_NUMBER: _ClassVar[int]
    CONTROL_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    EFFORT_FIELD_NUMBER: _ClassVar[int]
    PRACTICE_FIELD_NUMBER: _ClassVar[int]
    COMPILE_ONLY_FIELD_NUMBER: _ClassVar[int]
    ARCHITECTURE_FIELD_NUMBER: _ClassVar[int]
    SWEEPS_FIELD_NUMBER: _ClassVar[int]
    CHOICES_FIELD_NUMBER: _ClassVar[int]
    WANT_SASS_FIELD_NUMBER: _ClassVar[int]
    WANT_PROFILE_FIELD_NUMBER: _ClassVar[int]
    WANT_PROFILE_REPORT_FIELD_NUMBER: _ClassVar[int]
    WANT_SANITIZER_FIELD_NUMBER: _ClassVar[int]
    OLD_SETTINGS_FIELD_NUMBER: _ClassVar[int]
    MATCH_FIELD_NUMBER: _ClassVar[int]
    problem: str
    files: _containers.RepeatedCompositeFieldContainer[SourceFile]
    old_files: _containers.RepeatedCompositeFieldContainer[SourceFile]
    check_only: bool
    device: DeviceKind
    nonce: str
    options: _verdict_pb2.CompilerOptions
    interface: _verdict_pb2.Interface
    want_ptx: bool
    want_step_times: bool
    gpu_model: str
    cards: int
    control: bool
    source: ProblemSource
    effort: _verdict_pb2.Effort
    practice: bool
    compile_only: bool
    architecture: str
    sweeps: _containers.RepeatedScalarFieldContainer[str]
    choices: _containers.RepeatedCompositeFieldContainer[_verdict_pb2.Choice]
    want_sass: bool
    want_profile: bool
    want_profile_report: bool
    want_sanitizer: bool
    old_settings: BuildSettings
    match: bool
    def __init__(self, problem: _Optional[str] = ..., files: _Optional[_Iterable[_Union[SourceFile, _Mapping]]] = ..., old_files: _Optional[_Iterable[_Union[SourceFile, _Mapping]]] = ..., check_only: bool = ..., device: _Optional[_Union[DeviceKind, str]] = ..., nonce: _Optional[str] = ..., options: _Optional[_Union[_verdict_pb2.CompilerOptions, _Mapping]] = ..., interface: _Optional[_Union[_verdict_pb2.Interface, _Mapping]] = ..., want_ptx: bool = ..., want_step_times: bool = ..., gpu_model: _Optional[str] = ..., cards: _Optional[int] = ..., control: bool = ..., source: _Optional[_Union[ProblemSource, _Mapping]] = ..., effort: _Optional[_Union[_verdict_pb2.Effort, str]] = ..., practice: bool = ..., compile_only: bool = ..., architecture: _Optional[str] = ..., sweeps: _Optional[_Iterable[str]] = ..., choices: _Optional[_Iterable[_Union[_verdict_pb2.Choice, _Mapping]]] = ..., want_sass: bool = ..., want_profile: bool = ..., want_profile_report: bool = ..., want_sanitizer: bool = ..., old_settings: _Optional[_Union[BuildSettings, _Mapping]] = ..., match: bool = ...) -> None: ...

class Evaluation(_message.Message):
    __slots__ = ("id", "problem", "state", "progress", "create_time", "outcome", "verdict", "receipt", "submitter")
    ID_FIELD_NUMBER: _ClassVar[int]
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    RECEIPT_FIELD_NUMBER: _ClassVar[int]
    SUBMITTER_FIELD_NUMBER: _ClassVar[int]
    id: str
    problem: str
    state: State
    progress: str
    create_time: _timestamp_pb2.Timestamp
    outcome: _verdict_pb2.Outcome
    verdict: _verdict_pb2.Verdict
    receipt: str
    submitter: str
    def __init__(self, id: _Optional[str] = ..., problem: _Optional[str] = ..., state: _Optional[_Union[State, str]] = ..., progress: _Optional[str] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., outcome: _Optional[_Union[_verdict_pb2.Outcome, str]] = ..., verdict: _Optional[_Union[_verdict_pb2.Verdict, _Mapping]] = ..., receipt: _Optional[str] = ..., submitter: _Optional[str] = ...) -> None: ...

class EvaluateRequest(_message.Message):
    __slots__ = ("submission", "request_id")
    SUBMISSION_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    submission: Submission
    request_id: str
    def __init__(self, submission: _Optional[_Union[Submission, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class EvaluateResponse(_message.Message):
    __slots__ = ("evaluation",)
    EVALUATION_FIELD_NUMBER: _ClassVar[int]
    evaluation: Evaluation
    def __init__(self, evaluation: _Optional[_Union[Evaluation, _Mapping]] = ...) -> None: ...

class SubmitRequest(_message.Message):
    __slots__ = ("submission", "request_id")
    SUBMISSION_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    submission: Submission
    request_id: str
    def __init__(self, submission: _Optional[_Union[Submission, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class SubmitResponse(_message.Message):
    __slots__ = ("evaluation",)
    EVALUATION_FIELD_NUMBER: _ClassVar[int]
    evaluation: Evaluation
    def __init__(self, evaluation: _Optional[_Union[Evaluation, _Mapping]] = ...) -> None: ...

class GetEvaluationRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class GetEvaluationResponse(_message.Message):
    __slots__ = ("evaluation",)
    EVALUATION_FIELD_NUMBER: _ClassVar[int]
    evaluation: Evaluation
    def __init__(self, evaluation: _Optional[_Union[Evaluation, _Mapping]] = ...) -> None: ...

class ListEvaluationsRequest(_message.Message):
    __slots__ = ("page_size", "page_token", "problem")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    problem: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., problem: _Optional[str] = ...) -> None: ...

class ListEvaluationsResponse(_message.Message):
    __slots__ = ("evaluations", "next_page_token")
    EVALUATIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    evaluations: _containers.RepeatedCompositeFieldContainer[Evaluation]
    next_page_token: str
    def __init__(self, evaluations: _Optional[_Iterable[_Union[Evaluation, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class WatchEvaluationRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class WatchEvaluationResponse(_message.Message):
    __slots__ = ("evaluation",)
    EVALUATION_FIELD_NUMBER: _ClassVar[int]
    evaluation: Evaluation
    def __init__(self, evaluation: _Optional[_Union[Evaluation, _Mapping]] = ...) -> None: ...

class CancelEvaluationRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class CancelEvaluationResponse(_message.Message):
    __slots__ = ("evaluation",)
    EVALUATION_FIELD_NUMBER: _ClassVar[int]
    evaluation: Evaluation
    def __init__(self, evaluation: _Optional[_Union[Evaluation, _Mapping]] = ...) -> None: ...

class ListProblemsRequest(_message.Message):
    __slots__ = ("page_size", "page_token")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListProblemsResponse(_message.Message):
    __slots__ = ("problems", "next_page_token")
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    problems: _containers.RepeatedCompositeFieldContainer[_problem_pb2.Problem]
    next_page_token: str
    def __init__(self, problems: _Optional[_Iterable[_Union[_problem_pb2.Problem, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class GetProblemRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class GetProblemResponse(_message.Message):
    __slots__ = ("problem",)
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    problem: _problem_pb2.Problem
    def __init__(self, problem: _Optional[_Union[_problem_pb2.Problem, _Mapping]] = ...) -> None: ...

class GetPublicKeyRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetPublicKeyResponse(_message.Message):
    __slots__ = ("pem", "key_id", "old_pems")
    PEM_FIELD_NUMBER: _ClassVar[int]
    KEY_ID_FIELD_NUMBER: _ClassVar[int]
    OLD_PEMS_FIELD_NUMBER: _ClassVar[int]
    pem: str
    key_id: str
    old_pems: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, pem: _Optional[str] = ..., key_id: _Optional[str] = ..., old_pems: _Optional[_Iterable[str]] = ...) -> None: ...

class PushProblemRequest(_message.Message):
    __slots__ = ("name", "files")
    class FilesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    name: str
    files: _containers.ScalarMap[str, bytes]
    def __init__(self, name: _Optional[str] = ..., files: _Optional[_Mapping[str, bytes]] = ...) -> None: ...

class PushProblemResponse(_message.Message):
    __slots__ = ("problem",)
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    problem: _problem_pb2.Problem
    def __init__(self, problem: _Optional[_Union[_problem_pb2.Problem, _Mapping]] = ...) -> None: ...

class WithdrawProblemRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class WithdrawProblemResponse(_message.Message):
    __slots__ = ("digest",)
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    digest: str
    def __init__(self, digest: _Optional[str] = ...) -> None: ...

class ImportProblemRequest(_message.Message):
    __slots__ = ("source", "no_wait")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    NO_WAIT_FIELD_NUMBER: _ClassVar[int]
    source: ProblemSource
    no_wait: bool
    def __init__(self, source: _Optional[_Union[ProblemSource, _Mapping]] = ..., no_wait: bool = ...) -> None: ...

class ImportProblemResponse(_message.Message):
    __slots__ = ("problem", "progress")
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    problem: _problem_pb2.Problem
    progress: str
    def __init__(self, problem: _Optional[_Union[_problem_pb2.Problem, _Mapping]] = ..., progress: _Optional[str] = ...) -> None: ...
