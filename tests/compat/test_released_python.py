"""A program that used a release's Python package finds the same names, and can call them alike."""

import python_package
from recorded import assert_kept

POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
BY_KEYWORD = ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")
VARIADIC = ("VAR_POSITIONAL", "VAR_KEYWORD")


def names_of(parameters, kinds):
    return [parameter["name"] for parameter in parameters if parameter["kind"] in kinds]


def signature_breaks(old, new):
    """Yields each way in which a call that fitted the old parameters could now fail or differ."""
    old_order = names_of(old, POSITIONAL)
    if names_of(new, POSITIONAL)[: len(old_order)] != old_order:
        yield f"the positional parameters no longer begin with {old_order}"

    for name in set(names_of(old, BY_KEYWORD)) - set(names_of(new, BY_KEYWORD)):
        yield f"{name} is no longer a keyword"
    for kind in VARIADIC:
        if names_of(old, [kind]) and not names_of(new, [kind]):
            yield f"{kind} is gone"

    old_by_name = {parameter["name"]: parameter for parameter in old}
    for parameter in new:
        name, default = parameter["name"], parameter.get("default")
        if name in old_by_name:
            old_default = old_by_name[name].get("default")
            if old_default not in (None, default):
                yield f"the default of {name} was {old_default}, and is {default or 'gone'}"
        elif default is None and parameter["kind"] not in VARIADIC:
            yield f"{name} is new and required"


def name_breaks(old, new):
    for fact in ("kind", "value"):
        if fact in old and old[fact] != new.get(fact):
            yield f"its {fact} was {old[fact]}, and is {new.get(fact)}"

    for fact in ("bases", "choices"):
        for lost in set(old.get(fact, [])) - set(new.get(fact, [])):
            yield f"{lost} is no longer among its {fact}"

    yield from signature_breaks(old.get("parameters", []), new.get("parameters", []))


def test_public_names_and_their_parameters_are_kept(release):
    released = release.read("python.json")["names"]
    present = python_package.public_names()

    breaks = [f"{name} is gone" for name in released.keys() - present.keys()]
    for name in released.keys() & present.keys():
        breaks += [f"{name}: {cause}" for cause in name_breaks(released[name], present[name])]
    assert not breaks, "\n".join(sorted(breaks))


def test_console_scripts_and_their_options_are_kept(release):
    assert_kept(release.read("python.json")["scripts"], python_package.console_scripts())


def test_extras_are_kept(release):
    assert set(release.read("python.json")["extras"]) <= set(python_package.extras())
