"""Finds the sources under a path, and gives each a problem's name."""

import json
import re
from collections import Counter
from collections.abc import Container
from pathlib import Path

from ..problem import limits
from .refusal import Refusal

DEFINES_GET_INPUTS = re.compile(rb"^def get_inputs\b", re.MULTILINE)
NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_.-]+")

# Numbers in paths are padded to this width for sorting.
SORTED_DIGITS = 12


def definition_name(path: Path) -> str | None:
    """None for other JSON. A broken definition.json counts, so that its refusal can say why."""
    is_named_by_folder = path.name == "definition.json"
    try:
        content = json.loads(path.read_bytes())
    except ValueError:
        return path.parent.name if is_named_by_folder else None

    if not isinstance(content, dict) or not {"axes", "reference"} <= content.keys():
        return None

    name_of_file = path.parent.name if is_named_by_folder else path.stem
    return str(content.get("name") or name_of_file)


def own_name(path: Path) -> str | None:
    """None for a file that is no problem, such as a solution."""
    if path.suffix == ".json":
        return definition_name(path)
    if path.suffix == ".py" and DEFINES_GET_INPUTS.search(path.read_bytes()):
        return path.stem
    return None


def in_natural_order(path: Path) -> str:
    """A key by which 9_op.py comes before 10_op.py."""
    return re.sub(r"\d+", lambda number: number[0].zfill(SORTED_DIGITS), str(path))


def is_hidden(path: Path, root: Path) -> bool:
    return any(part.startswith(".") for part in path.relative_to(root).parts)


def find(root: Path) -> dict[Path, str]:
    """The sources in order, each with its own name. A file that is named outright always counts."""
    if root.is_file():
        if root.suffix not in (".py", ".json"):
            raise Refusal(f"{root} is neither a .py file nor a definition in .json")
        return {root: own_name(root) or root.stem}
    if not root.is_dir():
        raise Refusal(f"there is no file or folder {root}")

    visible = [path for path in root.rglob("*") if not is_hidden(path, root)]
    found = {}
    for path in sorted(visible, key=in_natural_order):
        name = own_name(path) if path.is_file() else None
        if name:
            found[path] = name

    if not found:
        raise Refusal(
            f"{root} holds no .py file that defines get_inputs, and no definition in .json"
        )
    return found


def free_name(wanted: str, taken: Container[str]) -> str:
    """A valid name for a problem that is like `wanted`, with a number after it if need be."""
    valid = NOT_IN_A_NAME.sub("_", wanted).strip("_.-")
    stem = valid[: limits.NAME_BYTES] or "problem"

    name = stem
    number = 1
    while name in taken:
        number += 1
        suffix = f"-{number}"
        name = stem[: limits.NAME_BYTES - len(suffix)] + suffix
    return name


def list_sources(root: Path) -> list[dict[str, str]]:
    """Sources that share a name are told apart by their folders. Raises Refusal for none at all."""
    found = find(root)
    uses = Counter(found.values())

    sources: dict[str, Path] = {}
    for path, own in found.items():
        folder = path.parent.name
        needs_folder = uses[own] > 1 and folder != own
        wanted = f"{folder}-{own}" if needs_folder else own
        sources[free_name(wanted, sources)] = path

    return [{"path": str(path), "name": name} for name, path in sources.items()]
