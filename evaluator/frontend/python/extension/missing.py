"""Tells whether a build failed for something that PyTorch or a library has, and we lack."""

import functools
import re
from collections.abc import Iterator

from . import cpp_text, operators
from .sources import OUR_HEADERS
from .torch_headers import Headers

# Each costs a search through PyTorch's headers.
MAX_LOOKUPS = 12

# These match the messages of nvcc and of g++, once all their quotes are straight double ones.
NO_MEMBER = (
    re.compile(r'"(?P<scope>[^"]+)"}? has no member (?:named |class )?"(?P<name>\w+)"'),
    re.compile(r'"(?P<name>\w+)" is not a member of "(?P<scope>[^"]+)"'),
    re.compile(r'"(?P<name>\w+)" in (?:namespace )?"(?P<scope>[^"]+)" does not name a'),
)
UNDECLARED = re.compile(
    r'^(?:identifier )?"(\w+)" (?:is undefined|was not declared|has not been declared'
    r"|does not name a type)"
)
NO_OVERLOAD = re.compile(r"no instance of|no matching function|too many arguments|no match for")

OF_LIBRARY = re.compile(
    r"(cublas|cudnn|cusparse|cusolver|cufft|nccl|Py)[A-Z]\w+"
    r"|(CUBLAS|CUBLASLT|CUDNN|CUSPARSE|CUSOLVER|CUFFT|NCCL)_(?!CHECK|CALL)\w+"
)
MACRO = re.compile(r"\b(?:AT|TORCH|C10|PYBIND11|CUDA_KERNEL)_\w+")
ROOTS = "torch|at|c10|caffe2|py|pybind11"

# What our headers have in fewer forms than PyTorch's.
PARTLY_THERE = re.compile(
    r"\b(from_blob|at::tensor|torch::Library::\w+|pybind11::[\w:]+|\w+FuncOptions"
    r"|\w+CUDAGuard::\w+|Tensor::index(_put_)?)\b"
)


@functools.cache
def our_words() -> set[str]:
    """With those that macros put together."""
    texts = [path.read_text(encoding="utf-8") for path in OUR_HEADERS.rglob("*.*")]
    words = cpp_text.words(cpp_text.bare("\n".join(texts)))
    return words | {f"k{word}" for word in words} | {f"{word}FuncOptions" for word in words}


def scope_named(description: str) -> list[str]:
    """From a compiler's name for it, such as "const class c10::ArrayRef<long>"."""
    return description.partition("<")[0].split()[-1].split("::")


def named_in_messages(messages: list[str], code: str) -> Iterator[tuple[list[str], str]]:
    opened = re.findall(rf"\busing\s+namespace\s+((?:{ROOTS})\b[\w:]*)", code)

    for message in messages:
        for pattern in NO_MEMBER:
            found = pattern.search(message)
            if found and re.search(rf"\b({ROOTS})\b", found["scope"]):
                yield scope_named(found["scope"]), found["name"]

        if found := UNDECLARED.search(message):
            yield [], found[1]
            yield from ((space.split("::"), found[1]) for space in opened)


def named_in_code(code: str) -> Iterator[tuple[list[str], str]]:
    """For the errors that do not name their cause, as after an unknown macro."""
    own_macros = set(re.findall(r"#\s*define\s+(\w+)", code))
    for name in MACRO.findall(code):
        if name not in own_macros and name not in our_words():
            yield [], name

    for qualified in re.findall(rf"(?<![\w:])(?:{ROOTS})(?:::\w+)+", code):
        parts = qualified.split("::")
        unknown = [
            index
            for index, part in enumerate(parts)
            if part not in our_words() and not operators.functions(part)
        ]
        if unknown:
            yield parts[: unknown[0]], parts[unknown[0]]


def what_we_lack(messages: list[str], text: str) -> str | None:
    """A phrase that names it. `text` is that of all the sources."""
    for message in messages:
        undeclared = UNDECLARED.search(message)
        if undeclared and OF_LIBRARY.fullmatch(undeclared[1]):
            return undeclared[1]

    code = cpp_text.bare(text)
    candidates = [*named_in_messages(messages, code), *named_in_code(code)]
    distinct = {"::".join([*scope, name]): (scope, name) for scope, name in candidates}

    headers = Headers(cpp_text.included(text) if distinct else ())
    for qualified, (scope, name) in list(distinct.items())[:MAX_LOOKUPS]:
        if headers.has(scope, name) or (not scope and headers.has_macro(name)):
            return qualified

    partly_there = PARTLY_THERE.search(messages[0]) if messages else None
    if partly_there and NO_OVERLOAD.search(messages[0]):
        return f"this form of {partly_there[0]}"
    return None
