"""Finds the sources under a path, and gives each a problem's name."""

import json
import re
from collections import Counter
from pathlib import Path

from ..problem import limits
from .refusal import Refusal


def definition_name(path: Path) -> str | None:
    try:
        content = json.loads(path.read_bytes())
    except ValueError:
        return path.parent.name if path.name == "definition.json" else None
    if not isinstance(content, dict) or not {"axes", "reference"} <= content.keys():
        return None
    return str(
        content.get("name") or (path.parent.name if path.name == "definition.json" else path.stem)
    )


def own_name(path: Path) -> str | None:
    """None for a file that is no problem, such as a solution."""
    if path.suffix == ".json":
        return definition_name(path)
    return (
        path.stem
        if path.suffix == ".py" and re.search(rb"^def get_inputs\b", path.read_bytes(), re.M)
        else None
    )


def in_natural_order(path: Path) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(12), str(path))


def find(root: Path) -> dict[Path, str]:
    if root.is_file():
        if root.suffix not in (".py", ".json"):
            raise Refusal(f"{root} is neither a .py file nor a definition in .json")
        return {root: own_name(root) or root.stem}
    if not root.is_dir():
        raise Refusal(f"there is no file or folder {root}")
    files = [
        path
        for path in root.rglob("*")
        if not any(part[0] == "." for part in path.relative_to(root).parts)
    ]
    found = {
        path: name
        for path in sorted(files, key=in_natural_order)
        if path.is_file() and (name := own_name(path))
    }
    if not found:
        raise Refusal(
            f"{root} holds no .py file that defines get_inputs, and no definition in .json"
        )
    return found


def list_sources(root: Path) -> list[dict[str, str]]:
    found = find(root)
    uses = Counter(found.values())
    sources: dict[str, Path] = {}
    for path, own in found.items():
        wanted = own if uses[own] == 1 or path.parent.name == own else f"{path.parent.name}-{own}"
        name = stem = (
            re.sub(r"[^A-Za-z0-9_.-]+", "_", wanted).strip("_.-")[: limits.NAME_BYTES] or "problem"
        )
        number = 1
        while name in sources:
            number += 1
            name = f"{stem[: limits.NAME_BYTES - 1 - len(str(number))]}-{number}"
        sources[name] = path
    return [{"path": str(path), "name": name} for name, path in sources.items()]
