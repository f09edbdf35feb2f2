"""Looks up names in the headers of the installed PyTorch, which are never compiled."""

import functools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import torch

from . import cpp_text

ROOT = Path(torch.__file__).parent / "include"
FOLDERS = (ROOT, ROOT / "torch/csrc/api/include")

# Nothing else is looked for, so no answer tells of another file.
HEADER_NAME = re.compile(r"(torch|ATen|c10|THC|pybind11)(/[\w-]+)+\.(h|cuh)", re.ASCII)

# The namespaces whose names each of these has too.
VISIBLE_FROM = {
    "torch": ("torch", "at", "c10"),
    "at": ("at", "c10"),
    "py": ("pybind11",),
}
# The classes whose members each of these has too.
BASES = {
    "Tensor": ("TensorBase",),
    "ArrayRef": ("HeaderOnlyArrayRef",),
    "TensorAccessor": ("TensorAccessorBase",),
    "GenericPackedTensorAccessor": ("GenericPackedTensorAccessorBase",),
    "module_": ("object", "handle", "object_api"),
    "object": ("handle", "object_api"),
    "tuple": ("object", "handle", "object_api"),
}

# There are thousands of operators' headers, and all of one kind include the same others.
OF_AN_OPERATOR = re.compile(r"ATen/ops/\w+?(_ops|_native|_meta)?\.h")
TYPICAL_OPERATOR = "ATen/ops/add"

DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
OPENING = (
    r"\bnamespace\s+(?P<space>[\w:]+)\s*\{"
    r"|PYBIND11_NAMESPACE_BEGIN\((?P<pybind>\w+)\)"
    r"|\b(?:class|struct|enum)\s+(?:(?:class|[A-Z0-9_]+|alignas\(\w+\))\s+)*"
    r"(?P<type>\w+)\s*(?:final\s*)?(?::[^;{()]*)?\{"
)


@functools.cache
def read(header: str) -> str:
    """Empty if PyTorch has no such header."""
    for folder in FOLDERS if HEADER_NAME.fullmatch(header) else ():
        try:
            return (folder / header).read_text(encoding="utf-8", errors="replace")
        except OSError:
            continue
    return ""


@functools.cache
def method_names() -> set[str]:
    return set(re.findall(r" Tensor::(\w+)\(", read("ATen/core/TensorBody.h")))


def has_method(name: str) -> bool:
    return name in method_names()


def has_function(name: str) -> bool:
    """Whether at:: has a function of this name for an operator."""
    operator = re.sub(r"(_symint)?(_outf?)?$", "", name).removesuffix("_")
    header = read(f"ATen/ops/{operator}.h")
    return re.search(rf"^\S.* {name}\(", header, re.MULTILINE) is not None


def reached_from(headers: Iterable[str]) -> list[str]:
    """The texts of these headers and of all that they include, except those of operators."""
    seen = set()
    waiting = list(headers)
    texts = []

    while waiting:
        header = waiting.pop()
        if of_operator := OF_AN_OPERATOR.fullmatch(header):
            header = f"{TYPICAL_OPERATOR}{of_operator[1] or ''}.h"
        if header in seen:
            continue
        seen.add(header)

        if text := read(header):
            if not of_operator:
                texts.append(text)

            # pybind11 alone includes its headers by relative names.
            for name in cpp_text.included(text):
                waiting.append(name if HEADER_NAME.fullmatch(name) else f"pybind11/{name}")
    return texts


def scopes_of(name: str, header: str) -> Iterator[list[str]]:
    """The namespaces and classes around each place where the header may declare the name."""
    code = DIRECTIVE.sub("", cpp_text.bare(header))
    declaration = rf"\busing [\w:]+::{name};|(?<![\w:.>]){name}\b"
    tokens = rf"{OPENING}|PYBIND11_NAMESPACE_END\(\w+\)|[{{}}()]|{declaration}"

    # Within a function or a list of parameters, the scope has no name.
    stack: list[list[str]] = []
    for token in re.finditer(tokens, code):
        opened = token["space"] or token["pybind"] or token["type"]
        if opened or token[0] in "{(":
            parts = (opened or "").replace("PYBIND11_NAMESPACE", "pybind11").split("::")
        elif token[0] in "})" or token[0].startswith("PYBIND11_NAMESPACE_END"):
            del stack[-1:]
            continue
        else:
            yield sum(stack, [])
            continue

        if name in parts:
            yield sum(stack, []) + parts[: parts.index(name)]
        stack.append(parts)


class Headers:
    """The part of PyTorch's headers that a source includes."""

    def __init__(self, included: Iterable[str]) -> None:
        self._texts = reached_from(included)

    def has_macro(self, name: str) -> bool:
        return self._contains(name, rf"#\s*define\s+{name}\b")

    def has(self, scope: list[str], name: str) -> bool:
        """`scope` is the qualified name of a namespace or a class, or empty for the global one."""
        is_root = len(scope) == 1 and scope[0] in ("torch", "at", "c10")
        if is_root and scope[0] != "c10" and has_function(name):
            return True
        if self._is_made_by_macro(scope, name):
            return True

        word = re.compile(rf"{name}\b")
        return any(
            is_within(found, scope)
            for text in self._texts
            if word.search(text)
            for found in scopes_of(name, text)
        )

    def _is_made_by_macro(self, scope: list[str], name: str) -> bool:
        """A list such as that of the element types makes an enumerator and a constant of each."""
        inner = scope[-1] if scope else ""
        if inner.endswith("Options") and inner != "TensorOptions":
            return self._contains(name, rf"TORCH_ARG\([^;]*,\s*{name}\)")

        if scope == ["torch", "nn"]:
            return self._contains(name, rf"TORCH_MODULE\({name}\)")

        is_constant = re.match(r"k[A-Z]", name) is not None
        if is_constant or inner in ("ScalarType", "DispatchKey"):
            entry = name[1:] if is_constant else name
            return self._contains(entry, rf"(\b_\(.*|TORCH_ENUM_DECLARE\()\b{entry}[,)]")
        return False

    def _contains(self, name: str, pattern: str) -> bool:
        return any(name in text and re.search(pattern, text) for text in self._texts)


def is_within(found: list[str], scope: list[str]) -> bool:
    """Whether a name that is declared in `found` is a member of `scope`."""
    if not found or not scope:
        return found == scope

    # A class is known by its own name, whichever namespace PyTorch keeps it in.
    is_class = scope[-1][0].isupper() or scope[-1] in BASES
    if is_class:
        return found[-1] in (scope[-1], *BASES.get(scope[-1], ()))

    # torch::cuda is a namespace of its own, which hides at::cuda.
    is_hiding = scope[:2] == ["torch", "cuda"]
    roots = scope[:1] if is_hiding else VISIBLE_FROM.get(scope[0], scope[:1])
    return found[0] in roots and found[1:] == scope[1:]
