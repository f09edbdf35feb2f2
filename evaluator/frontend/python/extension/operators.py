"""Declares in C++ the operators that a source names, from PyTorch's schemas, and runs them.

So every operator has the signatures that it has in PyTorch, and an unused one costs no time.
"""

import functools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch

from . import torch_headers

# Of torch._C. A schema has no public type.
Schema = Any
Argument = Any

PARAMETER_TYPES = {
    "Tensor": "const Tensor&",
    "Optional[Tensor]": "const optional<Tensor>&",
    "List[Tensor]": "TensorList",
    "List[Optional[Tensor]]": "ArrayRef<optional<Tensor>>",
    "number": "const Scalar&",
    "Optional[number]": "const optional<Scalar>&",
    "List[number]": "ArrayRef<Scalar>",
    "int": "int64_t",
    "Optional[int]": "optional<int64_t>",
    "List[int]": "IntArrayRef",
    "Optional[List[int]]": "OptionalIntArrayRef",
    "float": "double",
    "Optional[float]": "optional<double>",
    "Optional[List[float]]": "OptionalArrayRef<double>",
    "bool": "bool",
    "Optional[bool]": "optional<bool>",
    "List[bool]": "ArrayRef<bool>",
    "str": "kernseal::Text",
    "Optional[str]": "optional<kernseal::Text>",
    "ScalarType": "ScalarType",
    "Optional[ScalarType]": "optional<ScalarType>",
    "MemoryFormat": "MemoryFormat",
    "Optional[MemoryFormat]": "optional<MemoryFormat>",
    "Optional[Layout]": "optional<Layout>",
    "Device": "Device",
    "Optional[Device]": "optional<Device>",
    "Optional[Generator]": "optional<std::nullptr_t>",
}
RESULT_TYPES = {
    "Tensor": "Tensor",
    "List[Tensor]": "std::vector<Tensor>",
    "number": "Scalar",
    "int": "int64_t",
    "float": "double",
    "bool": "bool",
    "ScalarType": "ScalarType",
}

# C++ takes these four as one TensorOptions.
OPTIONS = ("dtype", "layout", "device", "pin_memory")

# With these defaults a call could mean two overloads. Each entry is a pattern for the overloads,
# and the last of their parameters that has no default in C++.
NO_DEFAULT_UP_TO = {
    r"(all|any)\.dims.*": "dim",
    r"a?range\.(start_step|start_out|out)": "step",
    r"(clamp|clip)_?\.(out)?": "min",
    r"conv\dd\.padding": "padding",
    r"(std|var)(_mean)?\.(dim|out)?": "unbiased",
}

# The headers define these themselves.
OWN_FUNCTIONS = {"size", "stride", "numel", "is_floating_point", "tensor"}
OWN_METHODS = OWN_FUNCTIONS | {
    *("contiguous", "data", "dim", "index", "index_put_", "is_complex", "is_contiguous"),
    *("item", "requires_grad_", "storage_offset", "to"),
}


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    # As C++, or None.
    default: str | None


@functools.cache
def schemas(name: str) -> dict[str, Schema]:
    """By the overload's name. Those that only TorchScript has are left out."""
    return {
        schema.overload_name: schema
        for schema in torch._C._jit_get_schemas_for_operator(f"aten::{name}")
        if torch._C._dispatch_has_kernel(f"aten::{name}.{schema.overload_name}".rstrip("."))
    }


def takes_options(schema: Schema) -> bool:
    return {argument.name for argument in schema.arguments}.issuperset(OPTIONS)


def plain_arguments(schema: Schema) -> list[Argument]:
    """Those that are no part of a TensorOptions."""
    grouped = OPTIONS if takes_options(schema) else ()
    return [argument for argument in schema.arguments if argument.name not in grouped]


def call(name: str, overload: str, options: dict[str, Any] | None, *values: Any) -> Any:
    """`values` are for the plain arguments, in the schema's order."""
    positional = []
    named = dict(options or {})

    for argument, value in zip(plain_arguments(schemas(name)[overload]), values, strict=True):
        if not argument.kwarg_only:
            positional.append(value)
        elif value is not None or not argument.has_default_value():
            named[argument.name] = value

    return getattr(getattr(torch.ops.aten, name), overload or "default")(*positional, **named)


def default_of(argument: Argument) -> str | None:
    if not argument.has_default_value():
        return None
    value = argument.default_value

    if value is None:
        return "{}"
    if "MemoryFormat" in str(argument.real_type):
        return f"MemoryFormat({value})"
    return json.dumps(value).replace("[", "{").replace("]", "}")


def parameters_of(name: str, schema: Schema) -> list[Parameter]:
    """In the order of C++, where outputs come first."""
    parameters = []
    for argument in sorted(schema.arguments, key=lambda argument: not argument.is_out):
        if not takes_options(schema) or argument.name not in OPTIONS:
            cpp_type = PARAMETER_TYPES[str(argument.real_type)]
            parameters.append(Parameter(argument.name, cpp_type, default_of(argument)))
        elif argument.name == OPTIONS[0]:
            parameters.append(Parameter("options", "TensorOptions", "{}"))

    overload = f"{name}.{schema.overload_name}"
    required = {last for rule, last in NO_DEFAULT_UP_TO.items() if re.fullmatch(rule, overload)}
    required |= {parameter.name for parameter in parameters if parameter.default is None}

    # Only the parameters after the last required one can keep their defaults.
    count = max((i + 1 for i, each in enumerate(parameters) if each.name in required), default=0)
    return [Parameter(each.name, each.type, None) for each in parameters[:count]] + parameters[
        count:
    ]


def is_declarable(schema: Schema) -> bool:
    has_dimension_names = "name" in schema.overload_name.lower()
    return (
        not has_dimension_names
        and all(str(argument.real_type) in PARAMETER_TYPES for argument in schema.arguments)
        and all(str(result.real_type) in RESULT_TYPES for result in schema.returns)
    )


def definition(cpp_name: str, name: str, schema: Schema, is_method: bool) -> tuple[str, str]:
    """The types of the parameters, and the function on one line."""
    parameters = parameters_of(name, schema)

    # A source's macro could replace a parameter's plain name.
    variables = {each.name: f"kernseal_{each.name}" for each in parameters}
    if is_method:
        variables["self"] = "*this"
        parameters = [each for each in parameters if each.name != "self"]
    listed = ", ".join(
        f"{each.type} {variables[each.name]}" + (f" = {each.default}" if each.default else "")
        for each in parameters
    )

    values = [json.dumps(name), json.dumps(schema.overload_name)]
    values.append(variables["options"] if takes_options(schema) else "nullopt")
    values += [variables[argument.name] for argument in plain_arguments(schema)]
    callback = 'kernseal::Call("operator", {' + ", ".join(values) + "})"
    result, body = returning(schema, callback, variables)

    qualifier = " const" if is_method else ""
    text = f"inline {result} {cpp_name}({listed}){qualifier} {{ {body} }}"
    return ", ".join(each.type for each in parameters), text


def returning(schema: Schema, call: str, variables: dict[str, str]) -> tuple[str, str]:
    """The result's type, and the function's body."""
    types = [RESULT_TYPES[str(result.real_type)] for result in schema.returns]
    if not types:
        return "void", f"{call};"

    written = [
        each.name for each in schema.arguments if each.alias_info and each.alias_info.is_write
    ]
    if types == ["Tensor"] and written and schema.returns[0].alias_info:
        return "Tensor&", f"{call}; return const_cast<Tensor&>({variables[written[0]]});"
    if types == ["Tensor"]:
        return "Tensor", f"return Tensor({call});"
    if len(types) == 1:
        return types[0], f"return kernseal::FromObject<{types[0]}>({call});"

    # Unlike an argument, a result may be an undefined tensor.
    items = [f"kernseal::Item(kernseal_results, {index})" for index in range(len(types))]
    converted = [
        f"Tensor({item})" if kind == "Tensor" else f"kernseal::FromObject<{kind}>({item})"
        for kind, item in zip(types, items, strict=True)
    ]
    body = f"const auto kernseal_results = {call}; return {{{', '.join(converted)}}};"
    return f"std::tuple<{', '.join(types)}>", body


def definitions(cpp_name: str, is_method: bool) -> Iterator[str]:
    name = cpp_name if is_method else cpp_name.removesuffix("_out")
    seen = set()

    for schema in filter(is_declarable, schemas(name).values()):
        has_outputs = any(argument.is_out for argument in schema.arguments)
        has_self = any(
            argument.name == "self" and str(argument.real_type) == "Tensor"
            for argument in schema.arguments
        )
        if has_outputs != (name != cpp_name) or (is_method and not has_self):
            continue

        types, text = definition(cpp_name, name, schema, is_method)
        if types not in seen:
            seen.add(types)
            yield text


@functools.cache
def methods(name: str) -> list[str]:
    """The definitions of Tensor's methods of that name, if it has any."""
    if name in OWN_METHODS or not schemas(name) or not torch_headers.has_method(name):
        return []
    found = list(definitions(name, is_method=True))

    # Without this, the 1 of `x.var(1)` would be taken for a flag.
    if name in ("std", "var"):
        found.append(f"Tensor {name}(int d) const {{ return {name}(IntArrayRef{{d}}, true); }}")
    return found


@functools.cache
def functions(name: str) -> list[str]:
    """The definitions of the functions of that name in at::, if there are any."""
    if name in OWN_FUNCTIONS or not schemas(name.removesuffix("_out")):
        return []
    if not torch_headers.has_function(name):
        return []
    found = list(definitions(name, is_method=False))

    if name in ("std", "var"):
        body = f"return {name}(x, IntArrayRef{{d}}, true);"
        found.append(f"inline Tensor {name}(const Tensor& x, int d) {{ {body} }}")
    return found
