"""Spares a norm the running statistics that nothing reads.

The baseline keeps none, and fetching them from cold memory adds about a microsecond to each norm.
"""

from collections import Counter

from ...launch.schemas import STATISTICS, all_schemas
from .steps import Step, allocations_in


def positions_of_statistics(step: Step) -> list[int]:
    """Among a library step's arguments."""
    call = step.fields["call"]
    parameters = all_schemas()[call["name"], call["overload"]].parameters
    return [position for position, each in enumerate(parameters) if each.name in STATISTICS]


def leave_out_idle_statistics(steps: list[Step]) -> None:
    """A norm that updates its statistics does not use them, so None gives the same result."""
    users = Counter(allocation for step in steps for allocation in step.allocations)

    for step in steps:
        if not step.updates_statistic or not step.operator:
            continue

        arguments = step.fields["call"]["arguments"]
        positions = positions_of_statistics(step)
        statistics = set(allocations_in([arguments[position] for position in positions]))
        others = [each for position, each in enumerate(arguments) if position not in positions]

        is_idle = all(each.is_statistic and users[each] == 1 for each in statistics)
        if not is_idle or not statistics.isdisjoint(allocations_in(others)):
            continue

        for position in positions:
            arguments[position] = {}
        step.reads = [each for each in step.reads if each not in statistics]
        step.writes = [each for each in step.writes if each not in statistics]
