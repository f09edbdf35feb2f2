"""Turns the benchmarks of a GPU MODE task into sizes, and into the call of its generate_input."""

import ast
from dataclasses import dataclass
from typing import Any

from .definition_workloads import is_number
from .refusal import Refusal
from .source import Sizes
from .task_file import TASK_FILE, TaskFile

SEED = "seed"

# The arguments of generate_input in one benchmark.
Spec = dict[str, Any]


@dataclass
class TaskWorkloads:
    """The benchmarks that differ in numbers alone."""

    sizes: list[Sizes]
    shrinkable: list[str]
    # The code for the arguments of generate_input, which reads `_sizes`.
    arguments: str
    notes: list[str]


def parameters_of(function: ast.FunctionDef) -> dict[str, ast.expr | None]:
    """Each with its default."""
    signature = function.args
    positional = [parameter.arg for parameter in signature.posonlyargs + signature.args]
    missing = [None] * (len(positional) - len(signature.defaults))

    names = positional + [parameter.arg for parameter in signature.kwonlyargs]
    defaults = [*missing, *signature.defaults, *signature.kw_defaults]
    return dict(zip(names, defaults, strict=True))


def is_setting(value: Any) -> bool:
    items = value if isinstance(value, list) else [value]
    return all(item is None or isinstance(item, str) or is_number(item) for item in items)


def checked_spec(spec: Any, function: ast.FunctionDef, place: str) -> Spec:
    """Without its seed."""
    if not isinstance(spec, dict):
        raise Refusal(f"{place}: it must map the parameters of {function.name} to values")

    parameters = parameters_of(function)
    for name, value in spec.items():
        is_taken = name in parameters or (function.args.kwarg and str(name).isidentifier())
        if not is_taken and name != SEED:
            raise Refusal(f"{place}: {function.name} has no parameter {name}")
        if name != SEED and not is_setting(value):
            raise Refusal(f"{place}: {name} must be a finite number, a string or a list of them")

    for name, default in parameters.items():
        if default is None and name not in spec and name != SEED:
            raise Refusal(f"{place}: it gives no {name}, which {function.name} needs")
    return {name: value for name, value in spec.items() if name != SEED}


def with_defaults(specs: list[Spec], function: ast.FunctionDef) -> list[Spec]:
    """Fills in the literal defaults of the parameters that only some of the benchmarks give."""
    given = {name for spec in specs for name in spec}

    defaults = {}
    for name, default in parameters_of(function).items():
        if name in given and isinstance(default, ast.Constant) and is_setting(default.value):
            defaults[name] = default.value
    return [
        spec | {name: defaults[name] for name in defaults if name not in spec} for spec in specs
    ]


def separate(spec: Spec) -> tuple[Sizes, dict[str, str]]:
    """Gives the numbers, and the code for each argument. The items of a list m are m_0, m_1."""
    sizes: Sizes = {}

    def code_of(name: str, value: Any) -> str:
        if isinstance(value, list):
            items = [code_of(f"{name}_{index}", item) for index, item in enumerate(value)]
            return f"[{', '.join(items)}]"
        if not is_number(value):
            return repr(value)

        sizes[name] = value
        return f"_sizes[{name!r}]"

    # A number that counts a list's items, such as that of the groups, can change only with it.
    lengths = [len(value) for value in spec.values() if isinstance(value, list)]

    codes = {}
    for name, value in spec.items():
        is_count = type(value) is int and value in lengths
        codes[name] = repr(value) if is_count else code_of(name, value)
    return sizes, codes


def left_out_note(key: str, kept: list[Spec], specs: list[Spec]) -> str:
    codes = separate(kept[0])[1]
    others = [separate(spec)[1] for spec in specs]
    names = sorted({name for other in others for name in other})
    differing = [
        name for name in names if any(each.get(name) != codes.get(name) for each in others)
    ]

    def shown(name: str) -> str:
        value = kept[0].get(name)
        return f"{len(value)} of {name}" if isinstance(value, list) else f"{name} = {value!r}"

    return (
        f"The cases of a problem differ only in numbers, so {len(kept)} of the task's {len(specs)} "
        f"{key} are kept: those with {', '.join(map(shown, differing))}."
    )


def read_task_workloads(task: TaskFile, function: ast.FunctionDef) -> TaskWorkloads:
    """`function` is generate_input. Raises Refusal."""
    key = "benchmarks" if task.list_at("benchmarks") else "tests"
    written = task.list_at(key)
    if not written:
        raise Refusal(f"{TASK_FILE}: it has neither benchmarks nor tests")

    specs = [checked_spec(spec, function, task.place(key, i)) for i, spec in enumerate(written)]
    specs = with_defaults(specs, function)

    groups: dict[str, list[Spec]] = {}
    for spec in specs:
        _, codes = separate(spec)
        arguments = ", ".join(f"{name}={codes[name]}" for name in sorted(codes))
        groups.setdefault(arguments, []).append(spec)
    arguments, kept = max(groups.items(), key=lambda group: len(group[1]))

    # It seeds nothing once the source is rewritten, but some tasks compute with it.
    takes_any = function.args.kwarg is not None
    if SEED in parameters_of(function) or (takes_any and SEED in written[0]):
        arguments = f"{SEED}=0, {arguments}"

    sizes = [separate(spec)[0] for spec in kept]
    return TaskWorkloads(
        sizes=sizes,
        shrinkable=[name for name in sizes[0] if all(type(each[name]) is int for each in sizes)],
        arguments=arguments,
        notes=[left_out_note(key, kept, specs)] if len(kept) < len(specs) else [],
    )
