"""The settings `effort` and `practice`, and what their verdicts say and earn."""

import pytest
from board_server import BoardServer
from common import HONEST
from stand_ins import failed, scored

from kernseal import NotTimed, Outcome, Verdict, reward
from kernseal.v1 import verdict_pb2


@pytest.fixture
def server():
    with BoardServer() as server:
        yield server


@pytest.fixture
def client(connect, server):
    return connect(server.address)


def submission_sent(server):
    (request,) = server.requests("Evaluate")
    return request.submission


def test_neither_is_sent_by_default(client, server):
    verdict = client.evaluate("vector_add", HONEST)

    fields = {field.name for field, _ in submission_sent(server).ListFields()}
    assert fields == {"problem", "files"}
    assert (verdict.effort, verdict.practice) == ("standard", False)


@pytest.mark.parametrize("effort", ["quick", "standard", "thorough"])
def test_effort_is_sent_and_read(client, server, effort):
    number = verdict_pb2.Effort.Value(f"EFFORT_{effort.upper()}")
    server.measurement = scored(2.0, effort=number)

    verdict = client.evaluate("vector_add", HONEST, effort=effort)

    assert submission_sent(server).effort == number
    assert verdict.effort == effort


def test_wrong_effort_is_not_sent(client, server):
    with pytest.raises(ValueError, match="'quick', 'standard' or 'thorough', not 'fast'"):
        client.evaluate("vector_add", HONEST, effort="fast")

    assert server.methods == []


def test_effort_of_a_newer_server_has_no_name():
    assert Verdict(Outcome.SCORED, scored(2.0, effort=99)).effort is None


def test_practice_is_sent_and_read(client, server):
    server.measurement = verdict_pb2.Verdict(outcome="CHECKED", practice=True)

    verdict = client.evaluate("vector_add", HONEST, practice=True)

    assert submission_sent(server).practice is True
    assert verdict.practice is True
    assert verdict.feedback == "CHECKED: correct on the practice cases, but not timed."


@pytest.mark.parametrize(("outcome", "expected"), [("CHECKED", 0.1), ("WRONG_ANSWER", 0)])
def test_practice_earns_a_reward_only_with_consent(outcome, expected):
    verdict = Verdict(Outcome(outcome), failed(outcome, practice=True))

    with pytest.raises(NotTimed, match="allow_untimed"):
        reward(verdict)
    assert reward(verdict, allow_untimed=True) == expected
