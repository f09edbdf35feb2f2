import json
import sys
from pathlib import Path

import pytest
from common import HONEST, REPOSITORY, WRONG, run
from stand_ins import failed, scored, text_of

from kernseal.adapters import Halt
from kernseal.adapters.verl import compute_score

VERL = REPOSITORY / ".deps/verl"
REPLY = f"<think>\n```cuda\n{WRONG}```\n</think>\nHere:\n```cuda\n{HONEST}```"
NAIVE = ("naive", "NaiveRewardManager")
# It gives 0 for any Exception.
LIMITED = ("limited", "RateLimitedRewardManager")


def train(manager, replies, **reward_kwargs):
    assert VERL.exists(), "there is no verl: run scripts/setup.sh test"
    driver = Path(__file__).with_name("verl_driver.py")
    return run(
        sys.executable, driver, VERL, *manager, json.dumps(reward_kwargs), input=json.dumps(replies), check=False
    )


@pytest.mark.parametrize("manager", [NAIVE, LIMITED], ids=lambda manager: manager[0])
def test_rewards_and_our_failures(gpu, manager):
    gpu.measure = lambda submission: scored(3.5, 0.5) if text_of(submission) == HONEST else failed("INVALID_PLAN")
    done = train(manager, [REPLY, "No."], server=gpu.server.address, fast_math=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [2.1, 0]
    assert gpu.submissions[0].options.fast_math

    gpu.measure = lambda submission: failed("INCONCLUSIVE", "the GPU is busy")
    done = train(manager, [REPLY], server=gpu.server.address)
    assert (done.returncode, done.stdout) == (1, "")
    assert "Halt: NoJudgement: INCONCLUSIVE: the GPU is busy" in done.stderr


def test_consent(server, gpu):
    with pytest.raises(Halt, match="allow_untimed"):
        compute_score("kernseal", REPLY, "vector_add", server=server.address)
    assert compute_score("kernseal", REPLY, "vector_add", {}, server=server.address, allow_untimed=True, new=1) == 0.1
    gpu.measure = lambda submission: failed("UNSUPPORTED")
    assert compute_score("kernseal", REPLY, "vector_add", server=gpu.server.address, no_judgement=0.05) == 0.05
    with pytest.raises(Halt, match="NOT_FOUND"):
        compute_score("kernseal", REPLY, "none", server=gpu.server.address, no_judgement=0.05)
