"""verl's reward function: reward.custom_reward_function.path=pkg://kernseal.adapters.verl"""

from functools import partial
from typing import Any, cast

from kernseal import Settings, extract_code, reward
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
    scale_by_share: bool = True,
    **kwargs: Any,
) -> float:
    """The reward of the code in the reply `solution_str`, for the problem named `ground_truth`.

    The result is a float, since not every reward manager takes a dict. Where there is no reward it
    raises Halt. `server` is as for Client, and the three arguments after it are as for reward().
    Of the other keyword arguments, those that are not Settings are ignored.
    """
    known = {name: value for name, value in kwargs.items() if name in Settings.__annotations__}
    settings = cast(Settings, known)
    reward_of = partial(
        reward,
        allow_untimed=allow_untimed,
        no_judgement=no_judgement,
        scale_by_share=scale_by_share,
    )

    with halt_on_error():
        source = extract_code(solution_str)
        make_client = client_factory(server)
        value, _ = score(ground_truth, source, make_client, reward_of, settings)

    return value
