"""Finds the sources under a path, names each, and says why the other files are skipped."""

import contextlib
import json
import os
import re
from collections import Counter
from collections.abc import Container, Iterator
from pathlib import Path

from ..launch.channel import Json
from ..problem import limits
from .definition import DefinitionFile
from .definition_workloads import read_workloads, workload_file
from .refusal import Refusal
from .stored_inputs import files_of
from .task_file import REFERENCE_FILE, TASK_FILE, TaskFile
from .user_files import BROKEN_LINK, FileRefusal, checked_file, read_python, read_text, unreadable

DEFINES_GET_INPUTS = re.compile(r"^def\s+get_inputs\b", re.MULTILINE)
NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_.-]+")

# Numbers in paths are padded to this width for sorting.
SORTED_DIGITS = 12

DEFINITION_FILE = "definition.json"

OTHER_FILE = f"it is not a .py file, a definition in .json or a {TASK_FILE}"
CAUSES_BY_SUFFIX = {
    ".jsonl": "no definition takes its workloads from it",
    ".safetensors": "no workload names it",
}


def source_at(path: Path) -> Path:
    """A task's folder stands for its task.yml. So does a reference.py, or for its definition."""
    if os.path.isdir(path) and os.path.lexists(path / TASK_FILE):
        return path / TASK_FILE

    if path.name == REFERENCE_FILE:
        for owner in (path.with_name(TASK_FILE), path.with_name(DEFINITION_FILE)):
            if os.path.lexists(owner):
                return owner
    return path


def is_named_by_folder(path: Path) -> bool:
    return path.name in (TASK_FILE, DEFINITION_FILE)


def folder_of(path: Path) -> Path:
    """It has a name even if the path is relative."""
    return Path(os.path.abspath(path)).parent


def name_of_file(path: Path) -> str:
    return folder_of(path).name if is_named_by_folder(path) else path.stem


def definition_name(path: Path) -> str:
    """A broken definition.json counts as a source, so that its refusal can name the line."""
    try:
        content = json.loads(read_text(path, ".json"))
    except (ValueError, RecursionError):
        if is_named_by_folder(path):
            return name_of_file(path)
        raise FileRefusal(path, "it is not valid JSON") from None

    if not isinstance(content, dict) or not {"axes", "reference"} <= content.keys():
        raise FileRefusal(path, "it is not a definition, which has axes and a reference")
    return str(content.get("name") or name_of_file(path))


def own_name(path: Path) -> str:
    """Raises FileRefusal for a file that is no source, such as a solution."""
    if path.name == TASK_FILE:
        checked_file(path, ".yml")
        return name_of_file(path)
    if path.suffix == ".json":
        return definition_name(path)

    if path.suffix == ".py":
        if source_at(path) != path:
            raise FileRefusal(path, f"the {DEFINITION_FILE} beside it has its own reference")
        if not DEFINES_GET_INPUTS.search(read_python(path)):
            raise FileRefusal(path, "it does not define get_inputs")
        return path.stem

    if not os.path.exists(path):
        raise FileRefusal(path, BROKEN_LINK)
    raise FileRefusal(path, CAUSES_BY_SUFFIX.get(path.suffix, OTHER_FILE))


def files_used_by(source: Path) -> list[Path]:
    """As far as can be told. A fault in the source is reported when it is read."""
    used: list[Path] = []
    with contextlib.suppress(Refusal, OSError, ValueError):
        if source.name == TASK_FILE:
            used.append(source.with_name(REFERENCE_FILE))
            used += TaskFile(source).paths()
        elif source.suffix == ".json":
            used += filter(None, [workload_file(source)])
            used += files_of(source, read_workloads(source, DefinitionFile(source).content))
    return used


def in_natural_order(path: Path) -> str:
    """A key by which 9_op.py comes before 10_op.py."""
    return re.sub(r"\d+", lambda number: number[0].zfill(SORTED_DIGITS), str(path))


def walk(root: Path) -> Iterator[tuple[Path, str]]:
    """Gives each file with no cause, and each entry that is not looked into with one."""
    waiting = [root]
    while waiting:
        folder = waiting.pop()
        try:
            entries = list(folder.iterdir())
        except OSError as error:
            yield folder, unreadable(error)
            continue

        for path in entries:
            if path.name.startswith("."):
                yield path, "it is hidden"
            elif not os.path.isdir(path):
                yield path, ""
            elif os.path.islink(path):
                yield path, "it is a link to a folder"
            else:
                waiting.append(path)


def search(root: Path) -> tuple[dict[Path, str], dict[Path, str]]:
    """Gives the sources in order with their own names, and the skipped files with their causes."""
    entries = sorted(walk(root), key=lambda entry: in_natural_order(entry[0]))
    tasks = {path.parent for path, _ in entries if path.name == TASK_FILE}

    found = {}
    causes = {}
    for path, cause in entries:
        if cause:
            causes[path] = cause
        elif path.name != TASK_FILE and not tasks.isdisjoint(path.parents):
            causes[path] = f"it is in a task's folder, but not among the files of its {TASK_FILE}"
        else:
            try:
                found[path] = own_name(path)
            except FileRefusal as refusal:
                causes[path] = refusal.cause

    used = {os.path.realpath(file) for source in found for file in files_used_by(source)}
    skipped = {path: cause for path, cause in causes.items() if os.path.realpath(path) not in used}
    return found, skipped


def named_outright(path: Path) -> dict[Path, str]:
    """Such a file always counts, so that its refusal can say what it lacks."""
    if path.suffix not in (".py", ".json") and path.name != TASK_FILE:
        raise Refusal(f"{path}: {OTHER_FILE}")

    try:
        return {path: own_name(path)}
    except FileRefusal:
        return {path: name_of_file(path)}


def nothing_found(root: Path, skipped: dict[Path, str]) -> Refusal:
    text = (
        f"{root} holds no .py file that defines get_inputs, no definition in .json and no "
        f"{TASK_FILE}"
    )

    by_cause: dict[str, list[Path]] = {}
    for path, cause in skipped.items():
        by_cause.setdefault(cause, []).append(path)
    for cause, (first, *others) in by_cause.items():
        more = f" and {len(others)} more" if others else ""
        text += f"; skipped {first.relative_to(root)}{more}: {cause}"
    return Refusal(text)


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


def with_unique_names(found: dict[Path, str]) -> dict[str, Path]:
    """Sources that share a name are told apart by their folders."""
    uses = Counter(found.values())

    sources: dict[str, Path] = {}
    for path, own in found.items():
        folder = folder_of(path).parent if path.name == TASK_FILE else folder_of(path)
        needs_folder = uses[own] > 1 and folder.name != own
        wanted = f"{folder.name}-{own}" if needs_folder else own
        sources[free_name(wanted, sources)] = path
    return sources


def list_sources(root: Path) -> Json:
    """Gives the `sources` and what is `skipped`. Raises Refusal if there is no source at all."""
    if not os.path.lexists(root):
        raise Refusal(f"there is no file or folder {root}")

    found, skipped = search(root) if os.path.isdir(root) else (named_outright(source_at(root)), {})
    if not found:
        raise nothing_found(root, skipped)

    sources = with_unique_names(found)
    return {
        "sources": [{"path": str(path), "name": name} for name, path in sources.items()],
        "skipped": [{"path": str(path), "cause": cause} for path, cause in skipped.items()],
    }
