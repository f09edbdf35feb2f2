"""The adapter for verl, called directly and through verl's reward managers."""

import json
import sys
from pathlib import Path

import pytest
from common import HONEST, REPOSITORY, WRONG, run
from stand_ins import failed, scored, text_of

from kernseal.adapters import Halt
from kernseal.adapters.verl import compute_score

VERL = REPOSITORY / ".deps/verl"
DRIVER = Path(__file__).with_name("verl_driver.py")
REPLY = f"<think>\n```cuda\n{WRONG}```\n</think>\nHere:\n```cuda\n{HONEST}```"

# The class of each reward manager, by its module. The second gives 0 for any Exception.
MANAGERS = {"naive": "NaiveRewardManager", "limited": "RateLimitedRewardManager"}


def score_with_verl(manager, replies, **reward_kwargs):
    assert VERL.exists(), "there is no verl: run scripts/setup.sh test"

    arguments = [VERL, manager, MANAGERS[manager], json.dumps(reward_kwargs)]
    return run(sys.executable, DRIVER, *arguments, input=json.dumps(replies), check=False)


@pytest.mark.parametrize("manager", MANAGERS)
def test_rewards_and_our_failures(gpu, manager):
    def measure(submission):
        return scored(3.5, 0.5) if text_of(submission) == HONEST else failed("INVALID_PLAN")

    gpu.measure = measure
    done = score_with_verl(manager, [REPLY, "No."], server=gpu.server.address, fast_math=True)

    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [2.1, 0]
    assert gpu.submissions[0].options.fast_math

    gpu.measure = lambda submission: failed("INCONCLUSIVE", "the GPU is busy")
    halted = score_with_verl(manager, [REPLY], server=gpu.server.address)

    assert halted.returncode == 1
    assert halted.stdout == ""
    assert "Halt: NoJudgement: INCONCLUSIVE: the GPU is busy" in halted.stderr


def test_consent(server, gpu):
    with pytest.raises(Halt, match="allow_untimed"):
        compute_score("kernseal", REPLY, "vector_add", server=server.address)

    untimed_reward = compute_score(
        "kernseal", REPLY, "vector_add", {}, server=server.address, allow_untimed=True, new=1
    )
    assert untimed_reward == 0.1

    gpu.measure = lambda submission: failed("UNSUPPORTED")
    unjudged_reward = compute_score(
        "kernseal", REPLY, "vector_add", server=gpu.server.address, no_judgement=0.05
    )
    assert unjudged_reward == 0.05

    with pytest.raises(Halt, match="NOT_FOUND"):
        compute_score("kernseal", REPLY, "none", server=gpu.server.address, no_judgement=0.05)
