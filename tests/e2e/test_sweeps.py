"""--sweep, as far as emulation shows it. tests/unit/tuning_test.cc has the times."""

import pytest
from harness import EXIT_REJECTED, HONEST, expect, planned, refused, run, statement_of

BLOCKED = planned("add<<<cdiv(n, BLOCK), BLOCK>>>(a, b, c, n)")
WRONG_AT_64 = BLOCKED.replace("+ b[i]", "+ b[i] + (BLOCK == 64)")


def trials(verdict):
    (tuning,) = verdict.feedback.tunings
    return {
        trial.configuration: "chosen" if trial.chosen else trial.note for trial in tuning.trials
    }


def test_what_does_not_fit_is_passed_over_even_if_it_comes_first(server):
    source = BLOCKED + "static_assert(BLOCK != 96);"

    evaluation = server.evaluate(source, sweeps=["BLOCK=2048, 96,128,256"])

    verdict = expect("CHECKED", evaluation)
    tried = trials(verdict)
    assert "2048" in tried["BLOCK=2048"]
    assert "static assertion failed" in tried["BLOCK=96"]
    assert (tried["BLOCK=128"], tried["BLOCK=256"]) == ("chosen", "")
    assert verdict.feedback.kernels[0].threads == 128

    signed = statement_of(evaluation.receipt)["predicate"]
    assert signed["sweeps"] == ["BLOCK=2048, 96,128,256"]
    assert "-DBLOCK=128" in signed["submission"]["options"]


def test_several_sweeps_give_every_combination(server):
    verdict = expect("CHECKED", server.evaluate(BLOCKED, sweeps=["BLOCK=64,128", "IDLE=1,2"]))

    assert trials(verdict) == {
        "BLOCK=64, IDLE=1": "chosen",
        "BLOCK=64, IDLE=2": "it builds the same as an earlier one",
        "BLOCK=128, IDLE=1": "",
        "BLOCK=128, IDLE=2": "it builds the same as an earlier one",
    }
    assert "no effect" not in " ".join(verdict.feedback.notes)


def test_sweep_that_changes_nothing_is_called_so(server, write):
    source = write("add.cu", BLOCKED)

    result = server.run("eval", "vector_add", source, "-D", "BLOCK=64", "--sweep", "IDLE=1,2")

    assert result.out.startswith("CHECKED") and "The sweep had no effect" in result.out


def test_wrong_configuration_is_named_and_replayed(server, local, write, tmp_path):
    source, receipt = write("add.cu", WRONG_AT_64), tmp_path / "receipt.json"

    result = server.run(
        "eval", "vector_add", source, "--sweep", "BLOCK=128,64", "--receipt", receipt
    )

    assert result.code == EXIT_REJECTED
    assert result.out.startswith("WRONG_ANSWER")
    assert "with BLOCK=64: case " in result.out
    assert run("replay", receipt, source, *local).out.startswith("WRONG_ANSWER")


def test_configuration_that_is_chosen_by_hand_is_the_only_one_run(server):
    choices = [{"name": "sweep", "index": 1}]

    verdict = expect(
        "CHECKED", server.evaluate(WRONG_AT_64, sweeps=["BLOCK=64,32"], choices=choices)
    )

    assert not verdict.feedback.tunings
    assert verdict.feedback.kernels[0].threads == 32


def test_source_that_never_builds_is_a_compile_error(server):
    verdict = expect("COMPILE_ERROR", server.evaluate(BLOCKED + "nonsense", sweeps=["BLOCK=32,64"]))

    assert verdict.feedback.line > 0


@pytest.mark.parametrize(
    "problem", [["vector_add"], ["--tensors", "f32 a[n], f32 b[n] -> f32 c[n]", "--shape", "n=999"]]
)
def test_both_sides_of_a_comparison_are_tuned(server, write, problem):
    sides = [write("old.cu", BLOCKED), write("new.cu", BLOCKED)]

    result = server.run("compare", *problem, *sides, "--sweep", "BLOCK=4096,64", "--json")

    assert result.json["outcome"] == "CHECKED"
    feedback = result.json["feedback"]
    assert [tuning.get("old", False) for tuning in feedback["tunings"]] == [True, False]
    assert feedback["old_kernels"][0]["threads"] == 64


def test_old_side_may_have_settings_of_its_own(server):
    old_files = [{"name": "old.cu", "content": BLOCKED.encode()}]
    settings = {"options": {"defines": ["BLOCK=32"]}, "old_settings": {"sweeps": ["BLOCK=4096,64"]}}

    verdict = expect("CHECKED", server.evaluate(BLOCKED, old_files=old_files, **settings))

    feedback = verdict.feedback
    assert (feedback.old_kernels[0].threads, feedback.kernels[0].threads) == (64, 32)
    assert [tuning.old for tuning in feedback.tunings] == [True]


def test_plan_may_still_give_a_defines_name_to_a_number_of_its_own(server):
    source = planned("let BLOCK = 32\nadd<<<cdiv(n, 32), BLOCK>>>(a, b, c, n)")

    expect("CHECKED", server.evaluate(source, options={"defines": ["BLOCK=7"]}))


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"sweeps": ["BLOCK"]}, "must be NAME=A,B,C"),
        ({"old_settings": {}}, "for a comparison"),
        ({"old_files": [{"name": "a.cu"}], "old_settings": {"sweeps": ["A"]}}, "NAME=A,B,C"),
        ({"sweeps": ["2x=1,2"]}, "must be NAME or NAME=VALUE"),
        ({"sweeps": ["A=1,2"], "options": {"defines": ["A=3"]}}, "defined twice"),
        ({"sweeps": [f"{name}=1,2,3" for name in "ABCDEF"]}, "more than 256 combinations"),
        ({"sweeps": ["A=1,2"], "choices": [{"name": "sweep", "index": 2}]}, "no configuration 2"),
    ],
)
def test_bad_sweeps_are_refused_at_once(server, fields, words):
    with refused("INVALID_ARGUMENT", words):
        server.evaluate(HONEST, **fields)


@pytest.mark.parametrize("name", ["A", "B", "F"])
def test_define_with_a_short_name_does_not_break_emulation(server, name):
    source = planned(f"add<<<cdiv(n, {name}), {name}>>>(a, b, c, n)")

    expect("CHECKED", server.evaluate(source, sweeps=[f"{name}=32"], practice=True))
