"""The Python half of `kernseal problem import`, which answers the questions of importer.cc.

A file is read into a Source (python_file.py, definition.py). It is traced at many sizes to choose
its cases (cases.py), and run on the CPU to choose its profiles (screening.py). That Analysis, and
the repairs for the admissions that have failed so far (repairs.py), give the pack (pack.py).
"""

import contextlib
import functools
import sys
from pathlib import Path

from ..launch.channel import Json
from .analysis import Analysis, analyse
from .listing import list_sources
from .pack import write_pack
from .refusal import Refusal, summary
from .repairs import tune


@functools.lru_cache(maxsize=1)
def cached_analysis(
    path: Path, _modified: int, entry: str, max_bytes: int, emulated: bool
) -> Analysis:
    """Each attempt at admission asks for the same source again."""
    return analyse(path, entry, max_bytes, emulated)


def make_pack(request: Json) -> Json:
    path = Path(request["path"])
    entry = request.get("entry", "")
    max_bytes = int(request.get("max_bytes", 0))
    emulated = request.get("emulated", False)
    analysis = cached_analysis(path, path.stat().st_mtime_ns, entry, max_bytes, emulated)

    tuning = tune(analysis, request.get("attempts", []))
    notes = analysis.notes + tuning.notes(analysis)

    files = write_pack(analysis, tuning, notes, request.get("compile", False))
    return {"files": files, "notes": notes}


def answer(request: Json) -> Json:
    """Lists the sources under a path, or gives the pack for one of them."""
    is_listing = "list" in request
    failure = "error" if is_listing else "refusal"

    try:
        with contextlib.redirect_stdout(sys.stderr):
            if is_listing:
                return {"sources": list_sources(Path(request["list"]))}
            return make_pack(request)
    except Refusal as refusal:
        return {failure: str(refusal)}
    except (OSError, UnicodeError) as error:
        return {failure: summary(error)}
