"""Lays out an extension's files for the compilers."""

import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from . import cpp_text, torch_headers
from .flags import Flags
from .host import Options, Sources
from .preamble import preamble

OUR_HEADERS = Path(__file__).parent / "include"

# The folders of a build: for what is in the working folder, for what the answer has written
# anywhere else, and for headers that stand in for those that we lack.
OWN = "source"
ELSEWHERE = "written"
STAND_INS = "stand_ins"

# Headers that a source may include, whether or not this machine has them.
OTHER_LIBRARIES = re.compile(r"(cudnn\w*|cusparse\w*|cufft\w*|nccl|Python)\.h", re.ASCII)


def path_in_build(path: str) -> str:
    """`path` is absolute."""
    relative = os.path.relpath(path)
    is_outside = relative.split("/")[0] == ".."
    placed = ELSEWHERE + path if is_outside else f"{OWN}/{relative}"
    return re.sub(r"[^A-Za-z0-9_./-]", "_", posixpath.normpath(placed))


def is_cuda(unit: str) -> bool:
    return unit.endswith((".cu", ".cuh"))


def stand_in(header: str) -> str | None:
    """The text for a header that PyTorch or a library has, and that we do not."""
    if OTHER_LIBRARIES.fullmatch(header):
        return ""
    if not torch_headers.read(header) or (OUR_HEADERS / header).exists():
        return None

    ours = ["torch/extension.h"]
    if re.search(r"cuda|THC", header):
        ours.append("ATen/cuda/CUDAContext.h")
    if header.endswith(".cuh"):
        ours.append("ATen/cuda/Atomic.cuh")
    return "".join(f"#include <{name}>\n" for name in ours)


def reached_from(units: Iterable[str], files: dict[str, str]) -> dict[str, str]:
    """The units, and the files that they may include, as far as a file's last name tells."""
    reached: dict[str, str] = {}
    waiting = list(units)

    while waiting:
        path = waiting.pop(0)
        if path not in reached:
            reached[path] = files[path]
            names = {posixpath.basename(name) for name in cpp_text.included(files[path])}
            waiting += [other for other in files if posixpath.basename(other) in names]
    return reached


def lay_out(
    name: str, files: dict[str, str], units: list[str], flags: Flags, cuda_macros: list[str]
) -> Sources:
    """Each unit is included by a file of ours, after its preamble, and so keeps its lines."""
    laid_out = reached_from(units, files)

    stand_ins = {
        f"{STAND_INS}/{header}": text
        for source in laid_out.values()
        for header in cpp_text.included(source)
        if (text := stand_in(header)) is not None
    }
    laid_out |= stand_ins

    folders = [path_in_build(os.path.abspath(path)) for path in flags.include_paths] + [STAND_INS]
    folders = [each for each in folders if any(path.startswith(f"{each}/") for path in laid_out)]

    wrappers = {}
    for index, unit in enumerate(units):
        macros = [f"TORCH_EXTENSION_NAME {name}", *(cuda_macros if is_cuda(unit) else ())]
        whole_text = "\n".join([*reached_from([unit], files).values(), *flags.defines.values()])

        text = "".join(f"#define {macro}\n" for macro in macros)
        text += preamble(whole_text, is_cuda(unit))
        wrappers[f"unit{index}{'.cu' if is_cuda(unit) else '.cpp'}"] = f'{text}#include "{unit}"\n'

    options = Options(
        fast_math=flags.fast_math,
        max_registers=flags.max_registers,
        defines=tuple(flags.defines.values()),
        include_folders=tuple(dict.fromkeys(folders)),
    )
    return Sources(laid_out | wrappers, tuple(wrappers), options)
