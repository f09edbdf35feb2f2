"""verl's reward function: reward.custom_reward_function.path=pkg://kernseal.adapters.verl"""

from typing import Any, cast

from kernseal import Settings, extract_code
from kernseal.adapters._scoring import client_factory, halt_on_error, score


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
    """The reward of the code in the reply `solution_str`, for the problem named `ground_truth`.

    The result is a float, since not every reward manager takes a dict. Where there is no reward it
    raises Halt. `server` is as for Client, and `allow_untimed` and `no_judgement` are as for
    reward(). Of the other keyword arguments, those that are not Settings are ignored.
    """
    known = {name: value for name, value in kwargs.items() if name in Settings.__annotations__}
    settings = cast(Settings, known)

    with halt_on_error():
        source = extract_code(solution_str)
        make_client = client_factory(server)
        reward, _ = score(ground_truth, source, make_client, allow_untimed, no_judgement, settings)

    return reward
