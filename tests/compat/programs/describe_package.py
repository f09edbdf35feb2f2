"""Prints every public name of the package `kernseal` as JSON, with how each is used."""

import ast
import enum
import importlib
import inspect
import json
import pkgutil
import typing

import kernseal

# The special methods that a `with` statement calls.
CONTEXT_METHODS = ("__enter__", "__exit__", "__aenter__", "__aexit__")


def is_ours(thing):
    return getattr(thing, "__module__", "").partition(".")[0] == "kernseal"


def public_modules():
    yield kernseal
    for module in pkgutil.walk_packages(kernseal.__path__, "kernseal."):
        if "._" not in module.name:
            yield importlib.import_module(module.name)


def public_names(module):
    # buf checks what the stubs hold.
    if module.__name__.startswith("kernseal.v1"):
        return []
    if hasattr(module, "__all__"):
        return module.__all__

    homes = {name: getattr(thing, "__module__", None) for name, thing in vars(module).items()}
    defined_here = [name for name, home in homes.items() if home == module.__name__]
    return [name for name in defined_here if not name.startswith("_")]


def parameters(function):
    described = []
    for parameter in inspect.signature(function).parameters.values():
        facts = {"name": parameter.name, "kind": parameter.kind.name}
        if parameter.default is not parameter.empty:
            facts["default"] = repr(parameter.default)
        described.append(facts)
    return described


def describe_value(thing):
    if isinstance(thing, enum.Enum):
        return {"kind": "member", "value": thing.value}
    if inspect.isroutine(thing):
        kind = "coroutine" if inspect.iscoroutinefunction(thing) else "function"
        return {"kind": kind, "parameters": parameters(thing)}
    if typing.get_origin(thing) is typing.Literal:
        return {"kind": "attribute", "choices": typing.get_args(thing)}
    return {"kind": "attribute"}


def instance_attributes(cls):
    """The names that its methods assign as `self.NAME`, which the class itself does not list."""
    for node in ast.walk(ast.parse(inspect.getsource(cls))):
        is_assigned = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if is_assigned and ast.unparse(node.value) == "self":
            yield node.attr


def describe_members(cls):
    names = set()
    for base in filter(is_ours, cls.__mro__):
        names.update(vars(base), inspect.get_annotations(base), instance_attributes(base))

    members = {name: {"kind": "attribute"} for name in CONTEXT_METHODS if name in names}
    for name in sorted(names):
        if not name.startswith("_"):
            members[name] = describe_value(getattr(cls, name, None))
    return members


def describe_class(cls):
    # Others, such as Generic and ReprEnum, come and go with Python's versions.
    bases = [
        base.__name__
        for base in cls.__mro__[1:-1]
        if base.__module__ == "builtins" or base.__name__ in kernseal.__all__
    ]
    facts = {"kind": "class", "bases": bases}

    if issubclass(cls, tuple):
        # A caller may unpack it, so even a new field would break that.
        facts["value"] = cls._fields
    if not issubclass(cls, enum.Enum) and (is_ours(cls.__init__) or issubclass(cls, tuple)):
        facts["parameters"] = parameters(cls)
    return facts


def describe_package():
    described = {}
    for module in public_modules():
        described[module.__name__] = {"kind": "module"}

        for name in public_names(module):
            path = f"{module.__name__}.{name}"
            thing = getattr(module, name)
            if not inspect.isclass(thing):
                described[path] = describe_value(thing)
                continue

            described[path] = describe_class(thing)
            for member, facts in describe_members(thing).items():
                described[f"{path}.{member}"] = facts

    return described


if __name__ == "__main__":
    print(json.dumps(describe_package()))
