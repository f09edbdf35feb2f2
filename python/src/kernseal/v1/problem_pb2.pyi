from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Problem(_message.Message):
    __slots__ = ("name", "title", "digest", "statement", "starter", "tensors", "dimensions", "requirement", "scalars", "cases", "profiles", "precision", "rule", "baseline", "launcher", "listed_cases_only", "module_call", "skeleton", "has_control", "libraries", "function_call", "missing_languages", "needs")
    class Tensor(_message.Message):
        __slots__ = ("name", "role", "type", "shape", "hot", "weight")
        NAME_FIELD_NUMBER: _ClassVar[int]
        ROLE_FIELD_NUMBER: _ClassVar[int]
        TYPE_FIELD_NUMBER: _ClassVar[int]
        SHAPE_FIELD_NUMBER: _ClassVar[int]
        HOT_FIELD_NUMBER: _ClassVar[int]
        WEIGHT_FIELD_NUMBER: _ClassVar[int]
        name: str
        role: str
        type: str
        shape: _containers.RepeatedScalarFieldContainer[str]
        hot: bool
        weight: bool
        def __init__(self, name: _Optional[str] = ..., role: _Optional[str] = ..., type: _Optional[str] = ..., shape: _Optional[_Iterable[str]] = ..., hot: bool = ..., weight: bool = ...) -> None: ...
    class Dimension(_message.Message):
        __slots__ = ("name", "min", "max", "multiple_of")
        NAME_FIELD_NUMBER: _ClassVar[int]
        MIN_FIELD_NUMBER: _ClassVar[int]
        MAX_FIELD_NUMBER: _ClassVar[int]
        MULTIPLE_OF_FIELD_NUMBER: _ClassVar[int]
        name: str
        min: int
        max: int
        multiple_of: int
        def __init__(self, name: _Optional[str] = ..., min: _Optional[int] = ..., max: _Optional[int] = ..., multiple_of: _Optional[int] = ...) -> None: ...
    class Case(_message.Message):
        __slots__ = ("name", "dimensions", "scored", "emulation_only")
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
        EMULATION_ONLY_FIELD_NUMBER: _ClassVar[int]
        name: str
        dimensions: _containers.ScalarMap[str, int]
        scored: bool
        emulation_only: bool
        def __init__(self, name: _Optional[str] = ..., dimensions: _Optional[_Mapping[str, int]] = ..., scored: bool = ..., emulation_only: bool = ...) -> None: ...
    class Libraries(_message.Message):
        __slots__ = ("all", "operators", "min_own_share")
        ALL_FIELD_NUMBER: _ClassVar[int]
        OPERATORS_FIELD_NUMBER: _ClassVar[int]
        MIN_OWN_SHARE_FIELD_NUMBER: _ClassVar[int]
        all: bool
        operators: _containers.RepeatedScalarFieldContainer[str]
        min_own_share: float
        def __init__(self, all: bool = ..., operators: _Optional[_Iterable[str]] = ..., min_own_share: _Optional[float] = ...) -> None: ...
    class ScalarsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    STATEMENT_FIELD_NUMBER: _ClassVar[int]
    STARTER_FIELD_NUMBER: _ClassVar[int]
    TENSORS_FIELD_NUMBER: _ClassVar[int]
    DIMENSIONS_FIELD_NUMBER: _ClassVar[int]
    REQUIREMENT_FIELD_NUMBER: _ClassVar[int]
    SCALARS_FIELD_NUMBER: _ClassVar[int]
    CASES_FIELD_NUMBER: _ClassVar[int]
    PROFILES_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    RULE_FIELD_NUMBER: _ClassVar[int]
    BASELINE_FIELD_NUMBER: _ClassVar[int]
    LAUNCHER_FIELD_NUMBER: _ClassVar[int]
    LISTED_CASES_ONLY_FIELD_NUMBER: _ClassVar[int]
    MODULE_CALL_FIELD_NUMBER: _ClassVar[int]
    SKELETON_FIELD_NUMBER: _ClassVar[int]
    HAS_CONTROL_FIELD_NUMBER: _ClassVar[int]
    LIBRARIES_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_CALL_FIELD_NUMBER: _ClassVar[int]
    MISSING_LANGUAGES_FIELD_NUMBER: _ClassVar[int]
    NEEDS_FIELD_NUMBER: _ClassVar[int]
    name: str
    title: str
    digest: str
    statement: str
    starter: str
    tensors: _containers.RepeatedCompositeFieldContainer[Problem.Tensor]
    dimensions: _containers.RepeatedCompositeFieldContainer[Problem.Dimension]
    requirement: str
    scalars: _containers.ScalarMap[str, float]
    cases: _containers.RepeatedCompositeFieldContainer[Problem.Case]
    profiles: _containers.RepeatedScalarFieldContainer[str]
    precision: str
    rule: str
    baseline: str
    launcher: str
    listed_cases_only: bool
    module_call: str
    skeleton: str
    has_control: bool
    libraries: Problem.Libraries
    function_call: str
    missing_languages: _containers.RepeatedScalarFieldContainer[str]
    needs: str
    def __init__(self, name: _Optional[str] = ..., title: _Optional[str] = ..., digest: _Optional[str] = ..., statement: _Optional[str] = ..., starter: _Optional[str] = ..., tensors: _Optional[_Iterable[_Union[Problem.Tensor, _Mapping]]] = ..., dimensions: _Optional[_Iterable[_Union[Problem.Dimension, _Mapping]]] = ..., requirement: _Optional[str] = ..., scalars: _Optional[_Mapping[str, float]] = ..., cases: _Optional[_Iterable[_Union[Problem.Case, _Mapping]]] = ..., profiles: _Optional[_Iterable[str]] = ..., precision: _Optional[str] = ..., rule: _Optional[str] = ..., baseline: _Optional[str] = ..., launcher: _Optional[str] = ..., listed_cases_only: bool = ..., module_call: _Optional[str] = ..., skeleton: _Optional[str] = ..., has_control: bool = ..., libraries: _Optional[_Union[Problem.Libraries, _Mapping]] = ..., function_call: _Optional[str] = ..., missing_languages: _Optional[_Iterable[str]] = ..., needs: _Optional[str] = ...) -> None: ...
