"""Writes the files of a pack."""

from pathlib import Path

from .analysis import Analysis
from .functions import compute_code, dict_code, generate_code, is_replayed, number_names
from .layout import Layout, sequence_code
from .problem_toml import problem_toml
from .repairs import Tuning
from .statement import statement

OPERATION = """\
import model
import support
import torch


def setup({numbers}):
    global target
    target = support.build(model.load({sizes}), {entry!r}, {paths})


"""

# The start of a generator.py that runs the source's own `get_inputs`.
REPLAY_SETUP = """\
import model
import support
import torch


def setup({numbers}):
    global names
    names = model.load({sizes})


"""

# reference.py and baseline.py, where they have nothing to add.
PLAIN_CALLER = """\
from operation import compute, setup

{function} = compute
"""

REFERENCE_WITH_CHOICES = """\
from operation import compute, setup
from selections import Choices

CHOICES = {choices!r}


def reference(**given):
    return CHOICES.reference(compute, given)
"""

BASELINE_WITH_HOST_READS = """\
import operation
from host_reads import HostReads

# For each case, the numbers that the source reads on the host.
KNOWN = {known}


def setup({numbers}):
    global known
    known = KNOWN[{case}]
    operation.setup({numbers})


def baseline(**given):
    with HostReads(known):
        return operation.compute(**given)
"""

VARIANTS = """\
from operation import compute, setup
from orders import ORDERS
from removal import Without

# The line of model.py, the operator, which one on that line, the argument that replaces its result,
# and whether it works in place.
REMOVALS = {{
{removals}}}


def variant(variant, **given):
    with Without(REMOVALS[variant]) if variant in REMOVALS else ORDERS[variant]():
        return compute(**given)
"""


def copies_of(*names: str) -> dict[str, str]:
    """Of files of the folder runtime."""
    folder = Path(__file__).with_name("runtime")
    return {name: (folder / name).read_text(encoding="utf-8") for name in names}


def setup_fields(layout: Layout) -> dict[str, str]:
    """What the templates need for their `setup`."""
    return {"numbers": ", ".join(number_names(layout)), "sizes": dict_code(layout.sizes)}


def operation_files(analysis: Analysis) -> dict[str, str]:
    layout = analysis.layout
    paths = [tensor.label for tensor in layout.having("weight")]
    setup = OPERATION.format(**setup_fields(layout), entry=analysis.source.entry, paths=paths)

    files = {"model.py": analysis.source.program, "operation.py": setup + compute_code(layout)}
    return files | copies_of("support.py")


def generator_files(analysis: Analysis) -> dict[str, str]:
    """None if the judge can draw every input and weight unaided."""
    layout = analysis.layout
    function = generate_code(layout, analysis.weights)
    if not function:
        return {}

    setup = REPLAY_SETUP.format(**setup_fields(layout)) if is_replayed(layout) else ""
    return {"generator.py": setup + function}


def reference_files(analysis: Analysis) -> dict[str, str]:
    widening = "" if analysis.widens else "\nWIDEN = False\n"
    if not analysis.choices.leaves_anything_open:
        return {"reference.py": PLAIN_CALLER.format(function="reference") + widening}

    text = REFERENCE_WITH_CHOICES.format(choices=analysis.choices)
    return {"reference.py": text + widening} | copies_of("selections.py")


def baseline_files(analysis: Analysis) -> dict[str, str]:
    if not any(case.trace.host_reads for case in analysis.cases):
        return {"baseline.py": PLAIN_CALLER.format(function="baseline")}

    layout = analysis.layout
    known = {}
    for i, case in enumerate(analysis.cases):
        known[tuple(values[i] for values in layout.dimensions.values())] = case.trace.host_reads

    numbers = ", ".join(number_names(layout))
    this_case = sequence_code(list(layout.dimensions))
    text = BASELINE_WITH_HOST_READS.format(known=known, numbers=numbers, case=this_case)
    return {"baseline.py": text} | copies_of("host_reads.py")


def variant_files(tuning: Tuning) -> dict[str, str]:
    if not tuning.orders and not tuning.removals:
        return {}

    lines = [f"    {name!r}: {tuple(removal)},\n" for name, removal in tuning.removals.items()]
    text = VARIANTS.format(removals="".join(lines))
    return {"variants.py": text} | copies_of("orders.py", "removal.py")


def write_pack(analysis: Analysis, tuning: Tuning, notes: list[str]) -> dict[str, str]:
    """The text of each file, by its name."""
    return {
        "problem.toml": problem_toml(analysis, tuning),
        "statement.md": statement(analysis, notes),
        **operation_files(analysis),
        **generator_files(analysis),
        **reference_files(analysis),
        **baseline_files(analysis),
        **variant_files(tuning),
    }
