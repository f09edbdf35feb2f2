from kernseal.v1 import service_pb2 as _service_pb2
from kernseal.v1 import verdict_pb2 as _verdict_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RegisterRequest(_message.Message):
    __slots__ = ("worker", "device", "bytes_rate", "flops_rates", "features", "memory_bytes", "missing_languages")
    class FlopsRatesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    WORKER_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    BYTES_RATE_FIELD_NUMBER: _ClassVar[int]
    FLOPS_RATES_FIELD_NUMBER: _ClassVar[int]
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    MISSING_LANGUAGES_FIELD_NUMBER: _ClassVar[int]
    worker: str
    device: _verdict_pb2.Device
    bytes_rate: float
    flops_rates: _containers.ScalarMap[str, float]
    features: _containers.RepeatedScalarFieldContainer[str]
    memory_bytes: int
    missing_languages: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, worker: _Optional[str] = ..., device: _Optional[_Union[_verdict_pb2.Device, _Mapping]] = ..., bytes_rate: _Optional[float] = ..., flops_rates: _Optional[_Mapping[str, float]] = ..., features: _Optional[_Iterable[str]] = ..., memory_bytes: _Optional[int] = ..., missing_languages: _Optional[_Iterable[str]] = ...) -> None: ...

class RegisterResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Job(_message.Message):
    __slots__ = ("lease", "submission", "problem_digest", "thorough")
    LEASE_FIELD_NUMBER: _ClassVar[int]
    SUBMISSION_FIELD_NUMBER: _ClassVar[int]
    PROBLEM_DIGEST_FIELD_NUMBER: _ClassVar[int]
    THOROUGH_FIELD_NUMBER: _ClassVar[int]
    lease: str
    submission: _service_pb2.Submission
    problem_digest: str
    thorough: bool
    def __init__(self, lease: _Optional[str] = ..., submission: _Optional[_Union[_service_pb2.Submission, _Mapping]] = ..., problem_digest: _Optional[str] = ..., thorough: bool = ...) -> None: ...

class LeaseRequest(_message.Message):
    __slots__ = ("worker",)
    WORKER_FIELD_NUMBER: _ClassVar[int]
    worker: str
    def __init__(self, worker: _Optional[str] = ...) -> None: ...

class LeaseResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: Job
    def __init__(self, job: _Optional[_Union[Job, _Mapping]] = ...) -> None: ...

class GetPackRequest(_message.Message):
    __slots__ = ("problem", "digest")
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    problem: str
    digest: str
    def __init__(self, problem: _Optional[str] = ..., digest: _Optional[str] = ...) -> None: ...

class GetPackResponse(_message.Message):
    __slots__ = ("files",)
    class FilesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    FILES_FIELD_NUMBER: _ClassVar[int]
    files: _containers.ScalarMap[str, bytes]
    def __init__(self, files: _Optional[_Mapping[str, bytes]] = ...) -> None: ...

class RenewRequest(_message.Message):
    __slots__ = ("lease", "progress")
    LEASE_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    lease: str
    progress: str
    def __init__(self, lease: _Optional[str] = ..., progress: _Optional[str] = ...) -> None: ...

class RenewResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class FinishRequest(_message.Message):
    __slots__ = ("lease", "measurement", "device_seconds", "pack")
    class PackEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    LEASE_FIELD_NUMBER: _ClassVar[int]
    MEASUREMENT_FIELD_NUMBER: _ClassVar[int]
    DEVICE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    PACK_FIELD_NUMBER: _ClassVar[int]
    lease: str
    measurement: _verdict_pb2.Verdict
    device_seconds: float
    pack: _containers.ScalarMap[str, bytes]
    def __init__(self, lease: _Optional[str] = ..., measurement: _Optional[_Union[_verdict_pb2.Verdict, _Mapping]] = ..., device_seconds: _Optional[float] = ..., pack: _Optional[_Mapping[str, bytes]] = ...) -> None: ...

class FinishResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class LeaveRequest(_message.Message):
    __slots__ = ("worker", "failure")
    WORKER_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    worker: str
    failure: str
    def __init__(self, worker: _Optional[str] = ..., failure: _Optional[str] = ...) -> None: ...

class LeaveResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
