"""Copies a definition's integer inputs from safetensors files into its program.

They are page tables and offsets, whose structure random integers would lack.
"""

import base64
import math
import os
import re
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..launch.channel import Json
from .definition_workloads import Workload, shape_in, workload_file
from .named_inputs import INTEGER_RANGES
from .pruning import names_in
from .refusal import Refusal, blaming
from .rewriting import MAX_PROGRAM_BYTES, expression
from .user_files import FileRefusal, checked_file

# The rest of the program is the reference's.
MAX_STORED_BYTES = MAX_PROGRAM_BYTES * 3 // 4
MAX_ELEMENTS = 1 << 24

# How far above the workload file its paths may start.
SEARCHED_FOLDERS = 6

# A constant axis that the stored integers may count in, or point into.
INDEXED_AXIS = re.compile(r"page|block|vocab|expert", re.IGNORECASE)

# The tensors are stored as the differences between neighbours, which mostly repeat.
READER = '''
def _stored(name, shape, dtype):
    """An input that the definition's workload of these sizes keeps in a safetensors file."""
    import base64, zlib
    axes = {axes!r}
    workloads = {table!r}
    lengths = tuple(_sizes[axis] for axis in axes)
    if lengths not in workloads:
        raise ValueError(f"{{name}} is stored, and no workload has {{dict(zip(axes, lengths))}}")
    packed = bytearray(zlib.decompress(base64.b64decode(workloads[lengths][name])))
    values = torch.frombuffer(packed, dtype=torch.int64).cumsum(0)[1:]
    return values.to(dtype).reshape(shape).to(_device, copy=True)
'''

# The packed inputs by name, for the lengths of the pinned axes.
Table = dict[tuple[int, ...], dict[str, str]]


@dataclass
class StoredInputs:
    """What the stored integers of a definition come to."""

    # Those that can be given their integers.
    workloads: list[Workload]
    names: list[str] = field(default_factory=list)
    # The axes that the integers may depend on, which therefore cannot shrink.
    pinned: list[str] = field(default_factory=list)
    # Defines `_stored`.
    code: str = ""
    notes: list[str] = field(default_factory=list)


def find_file(written: str, workloads: Path) -> Path | None:
    """A path starts at the root of a data set, which may have been moved or renamed since."""
    parts = Path(written).parts
    folders = workloads.resolve().parents[:SEARCHED_FOLDERS]

    places = (folder.joinpath(*parts[skip:]) for skip in range(len(parts)) for folder in folders)
    return next((place for place in places if os.path.lexists(place)), None)


def files_of(path: Path, workloads: list[Workload]) -> list[Path]:
    """The safetensors files that the workloads name and that exist."""
    written = {file for workload in workloads for file, _ in workload.stored.values()}
    found = (find_file(file, workload_file(path) or path) for file in written)
    return [file for file in found if file]


def load_array(file: Path, key: str, shape: list[int | None], what: str) -> Any:
    """A NumPy array. `what` starts a refusal."""
    try:
        import safetensors
    except ImportError:
        raise Refusal(f"{what}, and reading that needs `pip install safetensors`") from None

    try:
        target = checked_file(file, ".safetensors")
    except FileRefusal as refusal:
        raise Refusal(f"{what}, but {refusal.cause}") from None

    with (
        blaming(f"{what}, which cannot be read"),
        safetensors.safe_open(target, "numpy") as tensors,
    ):
        keys = tensors.keys()
        if key not in keys:
            raise Refusal(f"{what}, which has no tensor {key}")

        found = tensors.get_slice(key).get_shape()
        sides = zip(shape, found, strict=False)
        if len(found) != len(shape) or any(side not in (None, other) for side, other in sides):
            raise Refusal(f"{what}, where the shape is {found} and not {shape}")
        if math.prod(found) > MAX_ELEMENTS:
            raise Refusal(f"{what}, where there are more than {MAX_ELEMENTS} of them")
        return tensors.get_tensor(key)


def packed_input(path: Path, definition: Json, workload: Workload, name: str) -> str:
    written, key = workload.stored[name]
    what = f"{workload.place}: the integers of {name} come from the safetensors file {written}"

    file = find_file(written, workload_file(path) or path)
    if file is None:
        raise Refusal(f"{what}, which is missing")

    tensor = definition["inputs"][name]
    array = load_array(file, key, shape_in(workload, definition, tensor), what)
    if array.dtype.name != tensor["dtype"]:
        raise Refusal(f"{what}, where the type is {array.dtype.name} and not {tensor['dtype']}")

    values = array.reshape(-1).astype("<i8")
    differences = values.copy()
    differences[1:] -= values[:-1]

    # A zero goes first, since PyTorch cannot read an empty buffer.
    content = bytes(values.itemsize) + differences.tobytes()
    return base64.b64encode(zlib.compress(content)).decode()


def pinned_axes(definition: Json, names: list[str]) -> list[str]:
    """Every variable axis counts: a page table's values depend on the number of pages."""
    axes = definition["axes"]

    in_shapes = {str(side) for name in names for side in definition["inputs"][name]["shape"]}
    for name, axis in reversed(axes.items()):
        if axis["type"] == "expr" and name in in_shapes:
            in_shapes |= names_in(expression(axis["expression"].strip()))

    pinned = []
    for name, axis in axes.items():
        matters = axis["type"] == "var" or name in in_shapes or INDEXED_AXIS.search(name)
        if matters and axis["type"] != "expr":
            pinned.append(name)
    return pinned


def within_budget(table: Table) -> Table:
    """Leaves out the largest entries, as far as need be."""
    kept = set()
    total = 0
    for lengths, inputs in sorted(table.items(), key=lambda entry: len(repr(entry))):
        total += len(repr((lengths, inputs)))
        if total <= MAX_STORED_BYTES:
            kept.add(lengths)
    return {lengths: inputs for lengths, inputs in table.items() if lengths in kept}


def read_stored_inputs(path: Path, definition: Json, workloads: list[Workload]) -> StoredInputs:
    """`path` is the definition's. Raises Refusal if a file is missing or does not fit it."""
    names = []
    for name, tensor in definition["inputs"].items():
        is_stored = any(name in workload.stored for workload in workloads)
        if is_stored and tensor["dtype"] in INTEGER_RANGES and tensor["shape"] is not None:
            names.append(name)
    if not names:
        return StoredInputs(workloads)

    pinned = pinned_axes(definition, names)

    table: Table = {}
    candidates = []
    for workload in workloads:
        if all(name in workload.stored for name in names):
            lengths = tuple(workload.sizes[axis] for axis in pinned)
            inputs = {name: packed_input(path, definition, workload, name) for name in names}
            if table.setdefault(lengths, inputs) == inputs:
                candidates.append((lengths, workload))

    table = within_budget(table)
    kept = [workload for lengths, workload in candidates if lengths in table]
    listed = ", ".join(names)
    if not kept:
        raise Refusal(
            f"{workloads[0].place}: no workload stores all of {listed} in a form that compresses "
            f"to {MAX_STORED_BYTES >> 10} KiB"
        )

    notes = [f"Read from the workloads' safetensors files: {listed}."]
    if len(kept) < len(workloads):
        notes.append(
            f"{len(workloads) - len(kept)} of {len(workloads)} workloads are left out: their "
            "stored integers are too many, are not given, or differ from those of an earlier "
            "workload of the same sizes."
        )
    return StoredInputs(kept, names, pinned, READER.format(axes=pinned, table=table), notes)
