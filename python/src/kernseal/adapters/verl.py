"""verl's reward function: reward.custom_reward_function.path=pkg://kernseal.adapters.verl"""

from typing import Any, cast

from kernseal import Settings, extract_code
from kernseal.adapters._scoring import connector, halting, score


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: str,
    extra_info: object = None,
    *,
    server: str | None = None,
    allow_untimed: bool = False,
    no_judgement: float | None = None,
    **kwargs: Any,
) -> float:
    """`ground_truth` is the problem's name. The result is a float, since not every reward manager takes a dict."""
    settings = cast(Settings, {name: kwargs[name] for name in kwargs.keys() & Settings.__annotations__.keys()})
    with halting():
        source = extract_code(solution_str)
        return score(ground_truth, source, connector(server), allow_untimed, no_judgement, settings)[0]
