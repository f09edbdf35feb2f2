"""The converter's half of `kernseal problem import`: a Source in, the files of a pack out.

The source is traced at many sizes to choose its cases (cases.py), and run on the CPU to find what
it leaves open (choices.py) and to choose its profiles (screening.py, exercising.py). That Analysis,
and the repairs for the admissions that have failed so far (repairs.py), give the pack (pack.py).
"""

from ..launch.channel import Json
from .analysis import Analysis, Report, analyse
from .casting import cast
from .options import Options
from .pack import write_pack
from .refusal import Refusal
from .repairs import tune
from .source import Source

# Each attempt at admission asks for the same source again.
_latest: list[Analysis] = []


def analysis_of(source: Source, options: Options, report: Report) -> Analysis:
    if not _latest or (_latest[0].source, _latest[0].options) != (source, options):
        _latest.clear()
        _latest.append(analyse(source, options, report))
    return _latest[0]


def answer(request: Json, report: Report = lambda step, share: None) -> Json:
    options = Options(**request["options"])
    source = cast(Source(**request["source"]), options.precision)

    report("repairing the pack" if request["attempts"] else "analysing it", 0)
    try:
        analysis = analysis_of(source, options, report)
        tuning = tune(analysis, request["attempts"])
    except Refusal as refusal:
        place = source.place_of(refusal)
        return {"refusal": f"{place}: {refusal}" if place else str(refusal)}

    notes = analysis.notes + tuning.notes(analysis)
    return {"files": write_pack(analysis, tuning, notes), "notes": notes}
