"""The Python half of `kernseal problem import`: finds problems, writes their packs, and repairs weak ones."""

import contextlib
import functools
import sys
from pathlib import Path
from typing import Any

from .analysis import Analysis, analyse
from .listing import list_sources
from .pack import write_pack
from .refusal import Refusal, summary
from .repairs import tune


@functools.lru_cache(maxsize=1)
def cached_analysis(
    path: Path, _modified: int, entry: str, max_bytes: int, emulated: bool
) -> Analysis:
    return analyse(path, entry, max_bytes, emulated)


def make_pack(request: dict[str, Any]) -> dict[str, Any]:
    path = Path(request["path"])
    options = (
        request.get("entry", ""),
        int(request.get("max_bytes", 0)),
        request.get("emulated", False),
    )
    analysis = cached_analysis(path, path.stat().st_mtime_ns, *options)
    tuning = tune(analysis, request.get("attempts", []))
    notes = [*analysis.notes, *tuning.notes(analysis)]
    return {
        "files": write_pack(analysis, tuning, notes, request.get("compile", False)),
        "notes": notes,
    }


def answer(request: dict[str, Any]) -> dict[str, Any]:
    """Lists the sources under a path, or gives the pack for one of them, in the light of its failed admissions."""
    listing = "list" in request
    try:
        with contextlib.redirect_stdout(sys.stderr):
            return (
                {"sources": list_sources(Path(request["list"]))} if listing else make_pack(request)
            )
    except (Refusal, OSError, UnicodeError) as error:
        return {
            "error" if listing else "refusal": str(error)
            if isinstance(error, Refusal)
            else summary(error)
        }
