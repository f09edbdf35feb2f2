import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Outcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OUTCOME_UNSPECIFIED: _ClassVar[Outcome]
    SCORED: _ClassVar[Outcome]
    CHECKED: _ClassVar[Outcome]
    COMPILED: _ClassVar[Outcome]
    COMPILE_ERROR: _ClassVar[Outcome]
    INVALID_PLAN: _ClassVar[Outcome]
    FORBIDDEN: _ClassVar[Outcome]
    WRONG_ANSWER: _ClassVar[Outcome]
    MEMORY_FAULT: _ClassVar[Outcome]
    RUNTIME_ERROR: _ClassVar[Outcome]
    TIME_LIMIT: _ClassVar[Outcome]
    TIMING_VIOLATION: _ClassVar[Outcome]
    INCONCLUSIVE: _ClassVar[Outcome]
    UNSUPPORTED: _ClassVar[Outcome]
    INTERNAL_ERROR: _ClassVar[Outcome]

class Comparison(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    COMPARISON_UNSPECIFIED: _ClassVar[Comparison]
    FASTER: _ClassVar[Comparison]
    SLOWER: _ClassVar[Comparison]
    INDISTINGUISHABLE: _ClassVar[Comparison]

class Effort(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    EFFORT_UNSPECIFIED: _ClassVar[Effort]
    EFFORT_QUICK: _ClassVar[Effort]
    EFFORT_STANDARD: _ClassVar[Effort]
    EFFORT_THOROUGH: _ClassVar[Effort]
OUTCOME_UNSPECIFIED: Outcome
SCORED: Outcome
CHECKED: Outcome
COMPILED: Outcome
COMPILE_ERROR: Outcome
INVALID_PLAN: Outcome
FORBIDDEN: Outcome
WRONG_ANSWER: Outcome
MEMORY_FAULT: Outcome
RUNTIME_ERROR: Outcome
TIME_LIMIT: Outcome
TIMING_VIOLATION: Outcome
INCONCLUSIVE: Outcome
UNSUPPORTED: Outcome
INTERNAL_ERROR: Outcome
COMPARISON_UNSPECIFIED: Comparison
FASTER: Comparison
SLOWER: Comparison
INDISTINGUISHABLE: Comparison
EFFORT_UNSPECIFIED: Effort
EFFORT_QUICK: Effort
EFFORT_STANDARD: Effort
EFFORT_THOROUGH: Effort

class Interval(_message.Message):
    __slots__ = ("value", "low", "high")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    value: float
    low: float
    high: float
    def __init__(self, value: _Optional[float] = ..., low: _Optional[float] = ..., high: _Optional[float] = ...) -> None: ...

class Device(_message.Message):
    __slots__ = ("name", "emulated", "uuid", "driver", "architecture", "confinement", "caveats", "software")
    NAME_FIELD_NUMBER: _ClassVar[int]
    EMULATED_FIELD_NUMBER: _ClassVar[int]
    UUID_FIELD_NUMBER: _ClassVar[int]
    DRIVER_FIELD_NUMBER: _ClassVar[int]
    ARCHITECTURE_FIELD_NUMBER: _ClassVar[int]
    CONFINEMENT_FIELD_NUMBER: _ClassVar[int]
    CAVEATS_FIELD_NUMBER: _ClassVar[int]
    SOFTWARE_FIELD_NUMBER: _ClassVar[int]
    name: str
    emulated: bool
    uuid: str
    driver: str
    architecture: str
    confinement: str
    caveats: _containers.RepeatedScalarFieldContainer[str]
    software: str
    def __init__(self, name: _Optional[str] = ..., emulated: bool = ..., uuid: _Optional[str] = ..., driver: _Optional[str] = ..., architecture: _Optional[str] = ..., confinement: _Optional[str] = ..., caveats: _Optional[_Iterable[str]] = ..., software: _Optional[str] = ...) -> None: ...

class Telemetry(_message.Message):
    __slots__ = ("sm_clock_mhz", "memory_clock_mhz", "power_limit_w", "temperature_c", "throttle_reasons")
    SM_CLOCK_MHZ_FIELD_NUMBER: _ClassVar[int]
    MEMORY_CLOCK_MHZ_FIELD_NUMBER: _ClassVar[int]
    POWER_LIMIT_W_FIELD_NUMBER: _ClassVar[int]
    TEMPERATURE_C_FIELD_NUMBER: _ClassVar[int]
    THROTTLE_REASONS_FIELD_NUMBER: _ClassVar[int]
    sm_clock_mhz: int
    memory_clock_mhz: int
    power_limit_w: float
    temperature_c: int
    throttle_reasons: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, sm_clock_mhz: _Optional[int] = ..., memory_clock_mhz: _Optional[int] = ..., power_limit_w: _Optional[float] = ..., temperature_c: _Optional[int] = ..., throttle_reasons: _Optional[_Iterable[str]] = ...) -> None: ...

class SideTiming(_message.Message):
    __slots__ = ("mean_us", "samples_us", "witness_us", "bare_us", "bare_mean_us")
    MEAN_US_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_US_FIELD_NUMBER: _ClassVar[int]
    WITNESS_US_FIELD_NUMBER: _ClassVar[int]
    BARE_US_FIELD_NUMBER: _ClassVar[int]
    BARE_MEAN_US_FIELD_NUMBER: _ClassVar[int]
    mean_us: float
    samples_us: _containers.RepeatedScalarFieldContainer[float]
    witness_us: _containers.RepeatedScalarFieldContainer[float]
    bare_us: _containers.RepeatedScalarFieldContainer[float]
    bare_mean_us: float
    def __init__(self, mean_us: _Optional[float] = ..., samples_us: _Optional[_Iterable[float]] = ..., witness_us: _Optional[_Iterable[float]] = ..., bare_us: _Optional[_Iterable[float]] = ..., bare_mean_us: _Optional[float] = ...) -> None: ...

class SpeedOfLight(_message.Message):
    __slots__ = ("time_us", "bound", "share", "best_speedup", "ceiling_is_low")
    TIME_US_FIELD_NUMBER: _ClassVar[int]
    BOUND_FIELD_NUMBER: _ClassVar[int]
    SHARE_FIELD_NUMBER: _ClassVar[int]
    BEST_SPEEDUP_FIELD_NUMBER: _ClassVar[int]
    CEILING_IS_LOW_FIELD_NUMBER: _ClassVar[int]
    time_us: float
    bound: str
    share: float
    best_speedup: float
    ceiling_is_low: bool
    def __init__(self, time_us: _Optional[float] = ..., bound: _Optional[str] = ..., share: _Optional[float] = ..., best_speedup: _Optional[float] = ..., ceiling_is_low: bool = ...) -> None: ...

class SlowTurn(_message.Message):
    __slots__ = ("side", "pair", "time_us", "counted")
    SIDE_FIELD_NUMBER: _ClassVar[int]
    PAIR_FIELD_NUMBER: _ClassVar[int]
    TIME_US_FIELD_NUMBER: _ClassVar[int]
    COUNTED_FIELD_NUMBER: _ClassVar[int]
    side: str
    pair: int
    time_us: float
    counted: bool
    def __init__(self, side: _Optional[str] = ..., pair: _Optional[int] = ..., time_us: _Optional[float] = ..., counted: bool = ...) -> None: ...

class Timing(_message.Message):
    __slots__ = ("submission", "baseline", "speedup", "comparison", "replaced_pairs", "hand_over_us", "forgery_bound_us", "speed_of_light", "telemetry", "hand_over_samples_us", "prepare_us", "library_us", "slow_turns", "stress_slowdown", "timer_step_us", "bare_bound_us")
    SUBMISSION_FIELD_NUMBER: _ClassVar[int]
    BASELINE_FIELD_NUMBER: _ClassVar[int]
    SPEEDUP_FIELD_NUMBER: _ClassVar[int]
    COMPARISON_FIELD_NUMBER: _ClassVar[int]
    REPLACED_PAIRS_FIELD_NUMBER: _ClassVar[int]
    HAND_OVER_US_FIELD_NUMBER: _ClassVar[int]
    FORGERY_BOUND_US_FIELD_NUMBER: _ClassVar[int]
    SPEED_OF_LIGHT_FIELD_NUMBER: _ClassVar[int]
    TELEMETRY_FIELD_NUMBER: _ClassVar[int]
    HAND_OVER_SAMPLES_US_FIELD_NUMBER: _ClassVar[int]
    PREPARE_US_FIELD_NUMBER: _ClassVar[int]
    LIBRARY_US_FIELD_NUMBER: _ClassVar[int]
    SLOW_TURNS_FIELD_NUMBER: _ClassVar[int]
    STRESS_SLOWDOWN_FIELD_NUMBER: _ClassVar[int]
    TIMER_STEP_US_FIELD_NUMBER: _ClassVar[int]
    BARE_BOUND_US_FIELD_NUMBER: _ClassVar[int]
    submission: SideTiming
    baseline: SideTiming
    speedup: Interval
    comparison: Comparison
    replaced_pairs: int
    hand_over_us: float
    forgery_bound_us: float
    speed_of_light: SpeedOfLight
    telemetry: Telemetry
    hand_over_samples_us: _containers.RepeatedScalarFieldContainer[float]
    prepare_us: float
    library_us: float
    slow_turns: _containers.RepeatedCompositeFieldContainer[SlowTurn]
    stress_slowdown: float
    timer_step_us: float
    bare_bound_us: float
    def __init__(self, submission: _Optional[_Union[SideTiming, _Mapping]] = ..., baseline: _Optional[_Union[SideTiming, _Mapping]] = ..., speedup: _Optional[_Union[Interval, _Mapping]] = ..., comparison: _Optional[_Union[Comparison, str]] = ..., replaced_pairs: _Optional[int] = ..., hand_over_us: _Optional[float] = ..., forgery_bound_us: _Optional[float] = ..., speed_of_light: _Optional[_Union[SpeedOfLight, _Mapping]] = ..., telemetry: _Optional[_Union[Telemetry, _Mapping]] = ..., hand_over_samples_us: _Optional[_Iterable[float]] = ..., prepare_us: _Optional[float] = ..., library_us: _Optional[float] = ..., slow_turns: _Optional[_Iterable[_Union[SlowTurn, _Mapping]]] = ..., stress_slowdown: _Optional[float] = ..., timer_step_us: _Optional[float] = ..., bare_bound_us: _Optional[float] = ...) -> None: ...

class Choice(_message.Message):
    __slots__ = ("old", "name", "index")
    OLD_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    old: bool
    name: str
    index: int
    def __init__(self, old: bool = ..., name: _Optional[str] = ..., index: _Optional[int] = ...) -> None: ...

class CaseResult(_message.Message):
    __slots__ = ("name", "dimensions", "scored", "launches", "full_checks", "sampled_rows", "error_share", "timing", "stress_launches", "choices")
    class DimensionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    DIMENSIONS_FIELD_NUMBER: _ClassVar[int]
    SCORED_FIELD_NUMBER: _ClassVar[int]
    LAUNCHES_FIELD_NUMBER: _ClassVar[int]
    FULL_CHECKS_FIELD_NUMBER: _ClassVar[int]
    SAMPLED_ROWS_FIELD_NUMBER: _ClassVar[int]
    ERROR_SHARE_FIELD_NUMBER: _ClassVar[int]
    TIMING_FIELD_NUMBER: _ClassVar[int]
    STRESS_LAUNCHES_FIELD_NUMBER: _ClassVar[int]
    CHOICES_FIELD_NUMBER: _ClassVar[int]
    name: str
    dimensions: _containers.ScalarMap[str, int]
    scored: bool
    launches: int
    full_checks: int
    sampled_rows: int
    error_share: float
    timing: Timing
    stress_launches: int
    choices: _containers.RepeatedCompositeFieldContainer[Choice]
    def __init__(self, name: _Optional[str] = ..., dimensions: _Optional[_Mapping[str, int]] = ..., scored: bool = ..., launches: _Optional[int] = ..., full_checks: _Optional[int] = ..., sampled_rows: _Optional[int] = ..., error_share: _Optional[float] = ..., timing: _Optional[_Union[Timing, _Mapping]] = ..., stress_launches: _Optional[int] = ..., choices: _Optional[_Iterable[_Union[Choice, _Mapping]]] = ...) -> None: ...

class Evidence(_message.Message):
    __slots__ = ("tensor", "check", "index", "value", "expected", "error", "allowed_error")
    TENSOR_FIELD_NUMBER: _ClassVar[int]
    CHECK_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    ALLOWED_ERROR_FIELD_NUMBER: _ClassVar[int]
    tensor: str
    check: str
    index: _containers.RepeatedScalarFieldContainer[int]
    value: float
    expected: float
    error: float
    allowed_error: float
    def __init__(self, tensor: _Optional[str] = ..., check: _Optional[str] = ..., index: _Optional[_Iterable[int]] = ..., value: _Optional[float] = ..., expected: _Optional[float] = ..., error: _Optional[float] = ..., allowed_error: _Optional[float] = ...) -> None: ...

class Failure(_message.Message):
    __slots__ = ("side", "case_name", "dimensions", "profile", "launch", "input_key", "evidence", "stress", "choices")
    class DimensionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    SIDE_FIELD_NUMBER: _ClassVar[int]
    CASE_NAME_FIELD_NUMBER: _ClassVar[int]
    DIMENSIONS_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    LAUNCH_FIELD_NUMBER: _ClassVar[int]
    INPUT_KEY_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    STRESS_FIELD_NUMBER: _ClassVar[int]
    CHOICES_FIELD_NUMBER: _ClassVar[int]
    side: str
    case_name: str
    dimensions: _containers.ScalarMap[str, int]
    profile: str
    launch: int
    input_key: str
    evidence: Evidence
    stress: str
    choices: _containers.RepeatedCompositeFieldContainer[Choice]
    def __init__(self, side: _Optional[str] = ..., case_name: _Optional[str] = ..., dimensions: _Optional[_Mapping[str, int]] = ..., profile: _Optional[str] = ..., launch: _Optional[int] = ..., input_key: _Optional[str] = ..., evidence: _Optional[_Union[Evidence, _Mapping]] = ..., stress: _Optional[str] = ..., choices: _Optional[_Iterable[_Union[Choice, _Mapping]]] = ...) -> None: ...

class KernelReport(_message.Message):
    __slots__ = ("name", "registers", "stack_bytes", "spill_store_bytes", "spill_load_bytes", "threads", "static_shared_bytes", "dynamic_shared_bytes", "blocks_per_sm", "occupancy", "launches", "grid")
    NAME_FIELD_NUMBER: _ClassVar[int]
    REGISTERS_FIELD_NUMBER: _ClassVar[int]
    STACK_BYTES_FIELD_NUMBER: _ClassVar[int]
    SPILL_STORE_BYTES_FIELD_NUMBER: _ClassVar[int]
    SPILL_LOAD_BYTES_FIELD_NUMBER: _ClassVar[int]
    THREADS_FIELD_NUMBER: _ClassVar[int]
    STATIC_SHARED_BYTES_FIELD_NUMBER: _ClassVar[int]
    DYNAMIC_SHARED_BYTES_FIELD_NUMBER: _ClassVar[int]
    BLOCKS_PER_SM_FIELD_NUMBER: _ClassVar[int]
    OCCUPANCY_FIELD_NUMBER: _ClassVar[int]
    LAUNCHES_FIELD_NUMBER: _ClassVar[int]
    GRID_FIELD_NUMBER: _ClassVar[int]
    name: str
    registers: int
    stack_bytes: int
    spill_store_bytes: int
    spill_load_bytes: int
    threads: int
    static_shared_bytes: int
    dynamic_shared_bytes: int
    blocks_per_sm: int
    occupancy: float
    launches: int
    grid: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, name: _Optional[str] = ..., registers: _Optional[int] = ..., stack_bytes: _Optional[int] = ..., spill_store_bytes: _Optional[int] = ..., spill_load_bytes: _Optional[int] = ..., threads: _Optional[int] = ..., static_shared_bytes: _Optional[int] = ..., dynamic_shared_bytes: _Optional[int] = ..., blocks_per_sm: _Optional[int] = ..., occupancy: _Optional[float] = ..., launches: _Optional[int] = ..., grid: _Optional[_Iterable[int]] = ...) -> None: ...

class StepTime(_message.Message):
    __slots__ = ("case_name", "name", "time_us", "share")
    CASE_NAME_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    TIME_US_FIELD_NUMBER: _ClassVar[int]
    SHARE_FIELD_NUMBER: _ClassVar[int]
    case_name: str
    name: str
    time_us: float
    share: float
    def __init__(self, case_name: _Optional[str] = ..., name: _Optional[str] = ..., time_us: _Optional[float] = ..., share: _Optional[float] = ...) -> None: ...

class Tuning(_message.Message):
    __slots__ = ("old", "name", "case_name", "trials")
    class Trial(_message.Message):
        __slots__ = ("configuration", "time_us", "note", "chosen")
        CONFIGURATION_FIELD_NUMBER: _ClassVar[int]
        TIME_US_FIELD_NUMBER: _ClassVar[int]
        NOTE_FIELD_NUMBER: _ClassVar[int]
        CHOSEN_FIELD_NUMBER: _ClassVar[int]
        configuration: str
        time_us: float
        note: str
        chosen: bool
        def __init__(self, configuration: _Optional[str] = ..., time_us: _Optional[float] = ..., note: _Optional[str] = ..., chosen: bool = ...) -> None: ...
    OLD_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    CASE_NAME_FIELD_NUMBER: _ClassVar[int]
    TRIALS_FIELD_NUMBER: _ClassVar[int]
    old: bool
    name: str
    case_name: str
    trials: _containers.RepeatedCompositeFieldContainer[Tuning.Trial]
    def __init__(self, old: bool = ..., name: _Optional[str] = ..., case_name: _Optional[str] = ..., trials: _Optional[_Iterable[_Union[Tuning.Trial, _Mapping]]] = ...) -> None: ...

class SourceLine(_message.Message):
    __slots__ = ("file", "line", "text")
    FILE_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    file: str
    line: int
    text: str
    def __init__(self, file: _Optional[str] = ..., line: _Optional[int] = ..., text: _Optional[str] = ...) -> None: ...

class KernelProfile(_message.Message):
    __slots__ = ("name", "case_name", "time_us", "limiting_unit", "memory_throughput", "compute_throughput", "dram_throughput", "arithmetic_throughput", "achieved_occupancy", "bank_conflicts", "wasted_sectors", "local_sectors", "active_threads", "stalls", "hot_lines", "causes")
    class Stall(_message.Message):
        __slots__ = ("reason", "share")
        REASON_FIELD_NUMBER: _ClassVar[int]
        SHARE_FIELD_NUMBER: _ClassVar[int]
        reason: str
        share: float
        def __init__(self, reason: _Optional[str] = ..., share: _Optional[float] = ...) -> None: ...
    class HotLine(_message.Message):
        __slots__ = ("place", "share")
        PLACE_FIELD_NUMBER: _ClassVar[int]
        SHARE_FIELD_NUMBER: _ClassVar[int]
        place: SourceLine
        share: float
        def __init__(self, place: _Optional[_Union[SourceLine, _Mapping]] = ..., share: _Optional[float] = ...) -> None: ...
    class Cause(_message.Message):
        __slots__ = ("kind", "message", "place")
        KIND_FIELD_NUMBER: _ClassVar[int]
        MESSAGE_FIELD_NUMBER: _ClassVar[int]
        PLACE_FIELD_NUMBER: _ClassVar[int]
        kind: str
        message: str
        place: SourceLine
        def __init__(self, kind: _Optional[str] = ..., message: _Optional[str] = ..., place: _Optional[_Union[SourceLine, _Mapping]] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    CASE_NAME_FIELD_NUMBER: _ClassVar[int]
    TIME_US_FIELD_NUMBER: _ClassVar[int]
    LIMITING_UNIT_FIELD_NUMBER: _ClassVar[int]
    MEMORY_THROUGHPUT_FIELD_NUMBER: _ClassVar[int]
    COMPUTE_THROUGHPUT_FIELD_NUMBER: _ClassVar[int]
    DRAM_THROUGHPUT_FIELD_NUMBER: _ClassVar[int]
    ARITHMETIC_THROUGHPUT_FIELD_NUMBER: _ClassVar[int]
    ACHIEVED_OCCUPANCY_FIELD_NUMBER: _ClassVar[int]
    BANK_CONFLICTS_FIELD_NUMBER: _ClassVar[int]
    WASTED_SECTORS_FIELD_NUMBER: _ClassVar[int]
    LOCAL_SECTORS_FIELD_NUMBER: _ClassVar[int]
    ACTIVE_THREADS_FIELD_NUMBER: _ClassVar[int]
    STALLS_FIELD_NUMBER: _ClassVar[int]
    HOT_LINES_FIELD_NUMBER: _ClassVar[int]
    CAUSES_FIELD_NUMBER: _ClassVar[int]
    name: str
    case_name: str
    time_us: float
    limiting_unit: str
    memory_throughput: float
    compute_throughput: float
    dram_throughput: float
    arithmetic_throughput: float
    achieved_occupancy: float
    bank_conflicts: float
    wasted_sectors: float
    local_sectors: float
    active_threads: float
    stalls: _containers.RepeatedCompositeFieldContainer[KernelProfile.Stall]
    hot_lines: _containers.RepeatedCompositeFieldContainer[KernelProfile.HotLine]
    causes: _containers.RepeatedCompositeFieldContainer[KernelProfile.Cause]
    def __init__(self, name: _Optional[str] = ..., case_name: _Optional[str] = ..., time_us: _Optional[float] = ..., limiting_unit: _Optional[str] = ..., memory_throughput: _Optional[float] = ..., compute_throughput: _Optional[float] = ..., dram_throughput: _Optional[float] = ..., arithmetic_throughput: _Optional[float] = ..., achieved_occupancy: _Optional[float] = ..., bank_conflicts: _Optional[float] = ..., wasted_sectors: _Optional[float] = ..., local_sectors: _Optional[float] = ..., active_threads: _Optional[float] = ..., stalls: _Optional[_Iterable[_Union[KernelProfile.Stall, _Mapping]]] = ..., hot_lines: _Optional[_Iterable[_Union[KernelProfile.HotLine, _Mapping]]] = ..., causes: _Optional[_Iterable[_Union[KernelProfile.Cause, _Mapping]]] = ...) -> None: ...

class SanitizerFinding(_message.Message):
    __slots__ = ("tool", "case_name", "message", "places", "tensor")
    TOOL_FIELD_NUMBER: _ClassVar[int]
    CASE_NAME_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    PLACES_FIELD_NUMBER: _ClassVar[int]
    TENSOR_FIELD_NUMBER: _ClassVar[int]
    tool: str
    case_name: str
    message: str
    places: _containers.RepeatedCompositeFieldContainer[SourceLine]
    tensor: str
    def __init__(self, tool: _Optional[str] = ..., case_name: _Optional[str] = ..., message: _Optional[str] = ..., places: _Optional[_Iterable[_Union[SourceLine, _Mapping]]] = ..., tensor: _Optional[str] = ...) -> None: ...

class Feedback(_message.Message):
    __slots__ = ("message", "file", "line", "compiler_log", "output", "kernels", "ptx", "step_times", "notes", "tunings", "sass", "old_kernels", "old_step_times", "old_sass", "profiles", "profile_report", "sanitizer_findings")
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    COMPILER_LOG_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    KERNELS_FIELD_NUMBER: _ClassVar[int]
    PTX_FIELD_NUMBER: _ClassVar[int]
    STEP_TIMES_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    TUNINGS_FIELD_NUMBER: _ClassVar[int]
    SASS_FIELD_NUMBER: _ClassVar[int]
    OLD_KERNELS_FIELD_NUMBER: _ClassVar[int]
    OLD_STEP_TIMES_FIELD_NUMBER: _ClassVar[int]
    OLD_SASS_FIELD_NUMBER: _ClassVar[int]
    PROFILES_FIELD_NUMBER: _ClassVar[int]
    PROFILE_REPORT_FIELD_NUMBER: _ClassVar[int]
    SANITIZER_FINDINGS_FIELD_NUMBER: _ClassVar[int]
    message: str
    file: str
    line: int
    compiler_log: str
    output: str
    kernels: _containers.RepeatedCompositeFieldContainer[KernelReport]
    ptx: str
    step_times: _containers.RepeatedCompositeFieldContainer[StepTime]
    notes: _containers.RepeatedScalarFieldContainer[str]
    tunings: _containers.RepeatedCompositeFieldContainer[Tuning]
    sass: str
    old_kernels: _containers.RepeatedCompositeFieldContainer[KernelReport]
    old_step_times: _containers.RepeatedCompositeFieldContainer[StepTime]
    old_sass: str
    profiles: _containers.RepeatedCompositeFieldContainer[KernelProfile]
    profile_report: bytes
    sanitizer_findings: _containers.RepeatedCompositeFieldContainer[SanitizerFinding]
    def __init__(self, message: _Optional[str] = ..., file: _Optional[str] = ..., line: _Optional[int] = ..., compiler_log: _Optional[str] = ..., output: _Optional[str] = ..., kernels: _Optional[_Iterable[_Union[KernelReport, _Mapping]]] = ..., ptx: _Optional[str] = ..., step_times: _Optional[_Iterable[_Union[StepTime, _Mapping]]] = ..., notes: _Optional[_Iterable[str]] = ..., tunings: _Optional[_Iterable[_Union[Tuning, _Mapping]]] = ..., sass: _Optional[str] = ..., old_kernels: _Optional[_Iterable[_Union[KernelReport, _Mapping]]] = ..., old_step_times: _Optional[_Iterable[_Union[StepTime, _Mapping]]] = ..., old_sass: _Optional[str] = ..., profiles: _Optional[_Iterable[_Union[KernelProfile, _Mapping]]] = ..., profile_report: _Optional[bytes] = ..., sanitizer_findings: _Optional[_Iterable[_Union[SanitizerFinding, _Mapping]]] = ...) -> None: ...

class CompilerOptions(_message.Message):
    __slots__ = ("fast_math", "defines", "max_registers", "include_folders", "line_info")
    FAST_MATH_FIELD_NUMBER: _ClassVar[int]
    DEFINES_FIELD_NUMBER: _ClassVar[int]
    MAX_REGISTERS_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_FOLDERS_FIELD_NUMBER: _ClassVar[int]
    LINE_INFO_FIELD_NUMBER: _ClassVar[int]
    fast_math: bool
    defines: _containers.RepeatedScalarFieldContainer[str]
    max_registers: int
    include_folders: _containers.RepeatedScalarFieldContainer[str]
    line_info: bool
    def __init__(self, fast_math: bool = ..., defines: _Optional[_Iterable[str]] = ..., max_registers: _Optional[int] = ..., include_folders: _Optional[_Iterable[str]] = ..., line_info: bool = ...) -> None: ...

class Interface(_message.Message):
    __slots__ = ("tensors", "shapes", "tolerance", "inputs")
    class Input(_message.Message):
        __slots__ = ("tensor", "type", "shape", "data", "sha256")
        TENSOR_FIELD_NUMBER: _ClassVar[int]
        TYPE_FIELD_NUMBER: _ClassVar[int]
        SHAPE_FIELD_NUMBER: _ClassVar[int]
        DATA_FIELD_NUMBER: _ClassVar[int]
        SHA256_FIELD_NUMBER: _ClassVar[int]
        tensor: str
        type: str
        shape: _containers.RepeatedScalarFieldContainer[int]
        data: bytes
        sha256: str
        def __init__(self, tensor: _Optional[str] = ..., type: _Optional[str] = ..., shape: _Optional[_Iterable[int]] = ..., data: _Optional[bytes] = ..., sha256: _Optional[str] = ...) -> None: ...
    TENSORS_FIELD_NUMBER: _ClassVar[int]
    SHAPES_FIELD_NUMBER: _ClassVar[int]
    TOLERANCE_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    tensors: str
    shapes: _containers.RepeatedScalarFieldContainer[str]
    tolerance: float
    inputs: _containers.RepeatedCompositeFieldContainer[Interface.Input]
    def __init__(self, tensors: _Optional[str] = ..., shapes: _Optional[_Iterable[str]] = ..., tolerance: _Optional[float] = ..., inputs: _Optional[_Iterable[_Union[Interface.Input, _Mapping]]] = ...) -> None: ...

class Binary(_message.Message):
    __slots__ = ("sha256", "launch_lists_sha256", "compiler", "options", "library")
    SHA256_FIELD_NUMBER: _ClassVar[int]
    LAUNCH_LISTS_SHA256_FIELD_NUMBER: _ClassVar[int]
    COMPILER_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    LIBRARY_FIELD_NUMBER: _ClassVar[int]
    sha256: str
    launch_lists_sha256: str
    compiler: str
    options: _containers.RepeatedScalarFieldContainer[str]
    library: str
    def __init__(self, sha256: _Optional[str] = ..., launch_lists_sha256: _Optional[str] = ..., compiler: _Optional[str] = ..., options: _Optional[_Iterable[str]] = ..., library: _Optional[str] = ...) -> None: ...

class Conditions(_message.Message):
    __slots__ = ("turns", "inputs")
    class InputsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TURNS_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    turns: str
    inputs: _containers.ScalarMap[str, str]
    def __init__(self, turns: _Optional[str] = ..., inputs: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Phase(_message.Message):
    __slots__ = ("name", "milliseconds")
    NAME_FIELD_NUMBER: _ClassVar[int]
    MILLISECONDS_FIELD_NUMBER: _ClassVar[int]
    name: str
    milliseconds: float
    def __init__(self, name: _Optional[str] = ..., milliseconds: _Optional[float] = ...) -> None: ...

class BoardRun(_message.Message):
    __slots__ = ("board", "entrant", "attempt_id", "final", "round", "retries", "rival", "rival_attempt_id", "rematch")
    BOARD_FIELD_NUMBER: _ClassVar[int]
    ENTRANT_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_ID_FIELD_NUMBER: _ClassVar[int]
    FINAL_FIELD_NUMBER: _ClassVar[int]
    ROUND_FIELD_NUMBER: _ClassVar[int]
    RETRIES_FIELD_NUMBER: _ClassVar[int]
    RIVAL_FIELD_NUMBER: _ClassVar[int]
    RIVAL_ATTEMPT_ID_FIELD_NUMBER: _ClassVar[int]
    REMATCH_FIELD_NUMBER: _ClassVar[int]
    board: str
    entrant: str
    attempt_id: str
    final: bool
    round: int
    retries: int
    rival: str
    rival_attempt_id: str
    rematch: int
    def __init__(self, board: _Optional[str] = ..., entrant: _Optional[str] = ..., attempt_id: _Optional[str] = ..., final: bool = ..., round: _Optional[int] = ..., retries: _Optional[int] = ..., rival: _Optional[str] = ..., rival_attempt_id: _Optional[str] = ..., rematch: _Optional[int] = ...) -> None: ...

class Verdict(_message.Message):
    __slots__ = ("outcome", "problem", "problem_digest", "device", "cases", "speedup", "comparison", "failure", "feedback", "hidden_cases", "seed", "submission", "baseline", "conditions", "protocol_version", "phases", "evaluation_id", "submitter", "nonce", "sign_time", "compared", "reference", "interface", "cards", "boards", "run", "control", "own_share", "library_operators", "missing_language", "effort", "practice", "server_commit", "compile_only", "sweeps", "old_settings")
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    PROBLEM_DIGEST_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    CASES_FIELD_NUMBER: _ClassVar[int]
    SPEEDUP_FIELD_NUMBER: _ClassVar[int]
    COMPARISON_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    FEEDBACK_FIELD_NUMBER: _ClassVar[int]
    HIDDEN_CASES_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    SUBMISSION_FIELD_NUMBER: _ClassVar[int]
    BASELINE_FIELD_NUMBER: _ClassVar[int]
    CONDITIONS_FIELD_NUMBER: _ClassVar[int]
    PROTOCOL_VERSION_FIELD_NUMBER: _ClassVar[int]
    PHASES_FIELD_NUMBER: _ClassVar[int]
    EVALUATION_ID_FIELD_NUMBER: _ClassVar[int]
    SUBMITTER_FIELD_NUMBER: _ClassVar[int]
    NONCE_FIELD_NUMBER: _ClassVar[int]
    SIGN_TIME_FIELD_NUMBER: _ClassVar[int]
    COMPARED_FIELD_NUMBER: _ClassVar[int]
    REFERENCE_FIELD_NUMBER: _ClassVar[int]
    INTERFACE_FIELD_NUMBER: _ClassVar[int]
    CARDS_FIELD_NUMBER: _ClassVar[int]
    BOARDS_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    CONTROL_FIELD_NUMBER: _ClassVar[int]
    OWN_SHARE_FIELD_NUMBER: _ClassVar[int]
    LIBRARY_OPERATORS_FIELD_NUMBER: _ClassVar[int]
    MISSING_LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    EFFORT_FIELD_NUMBER: _ClassVar[int]
    PRACTICE_FIELD_NUMBER: _ClassVar[int]
    SERVER_COMMIT_FIELD_NUMBER: _ClassVar[int]
    COMPILE_ONLY_FIELD_NUMBER: _ClassVar[int]
    SWEEPS_FIELD_NUMBER: _ClassVar[int]
    OLD_SETTINGS_FIELD_NUMBER: _ClassVar[int]
    outcome: Outcome
    problem: str
    problem_digest: str
    device: Device
    cases: _containers.RepeatedCompositeFieldContainer[CaseResult]
    speedup: Interval
    comparison: Comparison
    failure: Failure
    feedback: Feedback
    hidden_cases: str
    seed: str
    submission: Binary
    baseline: Binary
    conditions: Conditions
    protocol_version: int
    phases: _containers.RepeatedCompositeFieldContainer[Phase]
    evaluation_id: str
    submitter: str
    nonce: str
    sign_time: _timestamp_pb2.Timestamp
    compared: bool
    reference: str
    interface: Interface
    cards: _containers.RepeatedCompositeFieldContainer[Verdict]
    boards: _containers.RepeatedScalarFieldContainer[str]
    run: BoardRun
    control: bool
    own_share: float
    library_operators: _containers.RepeatedScalarFieldContainer[str]
    missing_language: str
    effort: Effort
    practice: bool
    server_commit: str
    compile_only: bool
    sweeps: _containers.RepeatedScalarFieldContainer[str]
    old_settings: bool
    def __init__(self, outcome: _Optional[_Union[Outcome, str]] = ..., problem: _Optional[str] = ..., problem_digest: _Optional[str] = ..., device: _Optional[_Union[Device, _Mapping]] = ..., cases: _Optional[_Iterable[_Union[CaseResult, _Mapping]]] = ..., speedup: _Optional[_Union[Interval, _Mapping]] = ..., comparison: _Optional[_Union[Comparison, str]] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ..., feedback: _Optional[_Union[Feedback, _Mapping]] = ..., hidden_cases: _Optional[str] = ..., seed: _Optional[str] = ..., submission: _Optional[_Union[Binary, _Mapping]] = ..., baseline: _Optional[_Union[Binary, _Mapping]] = ..., conditions: _Optional[_Union[Conditions, _Mapping]] = ..., protocol_version: _Optional[int] = ..., phases: _Optional[_Iterable[_Union[Phase, _Mapping]]] = ..., evaluation_id: _Optional[str] = ..., submitter: _Optional[str] = ..., nonce: _Optional[str] = ..., sign_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., compared: bool = ..., reference: _Optional[str] = ..., interface: _Optional[_Union[Interface, _Mapping]] = ..., cards: _Optional[_Iterable[_Union[Verdict, _Mapping]]] = ..., boards: _Optional[_Iterable[str]] = ..., run: _Optional[_Union[BoardRun, _Mapping]] = ..., control: bool = ..., own_share: _Optional[float] = ..., library_operators: _Optional[_Iterable[str]] = ..., missing_language: _Optional[str] = ..., effort: _Optional[_Union[Effort, str]] = ..., practice: bool = ..., server_commit: _Optional[str] = ..., compile_only: bool = ..., sweeps: _Optional[_Iterable[str]] = ..., old_settings: bool = ...) -> None: ...
