"""Reads the task.yml of a GPU MODE task."""

import os
from pathlib import Path
from typing import Any

from .refusal import Refusal, blaming
from .user_files import FileRefusal, checked_file, read_python, read_text

TASK_FILE = "task.yml"
REFERENCE_FILE = "reference.py"

# Stands for the answer among a task's files.
SUBMISSION = "@SUBMISSION@"

# Merged aliases can double the work of loading with every two.
MAX_ALIASES = 32


def parse_yaml(text: str) -> tuple[Any, Any]:
    """Gives the content, and the tree of nodes, which knows the lines."""
    try:
        import yaml
    except ImportError:
        raise Refusal(f"{TASK_FILE}: reading it needs `pip install pyyaml`") from None

    try:
        events = yaml.parse(text, yaml.SafeLoader)
        aliases = [event for event in events if isinstance(event, yaml.AliasEvent)]
        if len(aliases) > MAX_ALIASES:
            line = aliases[MAX_ALIASES].start_mark.line + 1
            raise Refusal(f"{TASK_FILE}:{line}: it has more than {MAX_ALIASES} aliases")
        return yaml.safe_load(text), yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Refusal(f"{TASK_FILE}:{line}: it is not YAML: {error.problem}") from None


class TaskFile:
    """A task's settings, and the files that they name. Making one raises Refusal."""

    def __init__(self, path: Path) -> None:
        self.folder = path.parent.resolve()

        with blaming(f"{TASK_FILE}: it is not YAML"):
            self.content, self._tree = parse_yaml(read_text(path, ".yml"))
        if not isinstance(self.content, dict):
            raise Refusal(f"{TASK_FILE}:1: it must map keys to values")

        # By the name under which a file is imported: its path, and the place that gives it.
        self._files = {REFERENCE_FILE: (self.folder / REFERENCE_FILE, TASK_FILE)}
        for index, file in enumerate(self.list_at("files")):
            self._add_file(file, self.place("files", index))

    def place(self, key: str, index: int | None = None) -> str:
        """The line of a top-level key, or of an item of its list."""
        line = 0
        for name, value in self._tree.value:
            if name.value == key:
                node = name if index is None else value.value[index]
                line = node.start_mark.line
        return f"{TASK_FILE}:{line + 1}"

    def list_at(self, key: str) -> list[Any]:
        items = self.content.get(key) or []
        if not isinstance(items, list):
            raise Refusal(f"{self.place(key)}: {key} must be a list")
        return items

    def paths(self) -> list[Path]:
        return [path for path, _ in self._files.values()]

    def has_module(self, module: str) -> bool:
        return f"{module}.py" in self._files

    def read_module(self, module: str) -> tuple[str, str]:
        """Gives the name of its file, and its text."""
        path, place = self._files[f"{module}.py"]
        what = f"{place}: {os.path.relpath(path, self.folder)}"

        try:
            target = checked_file(path, ".py")
        except FileRefusal as refusal:
            raise Refusal(f"{what}: {refusal.cause}") from None

        # Tasks share files in the folder of a competition, which is the one above them.
        is_shared = any(target.parent.glob(f"*/{TASK_FILE}"))
        if not target.is_relative_to(self.folder) and not is_shared:
            raise Refusal(f"{what}: it is neither in the task's folder nor in a folder of tasks")
        return path.name, read_python(path)

    def _add_file(self, file: Any, place: str) -> None:
        keys = ("name", "source")
        if not isinstance(file, dict) or not all(isinstance(file.get(key), str) for key in keys):
            raise Refusal(f"{place}: a file needs a name and a source")
        if "\0" in file["source"]:
            raise Refusal(f"{place}: the source is not a path")

        if file["source"] != SUBMISSION:
            self._files[file["name"]] = (self.folder / file["source"], place)
