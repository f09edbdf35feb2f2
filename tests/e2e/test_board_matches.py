"""A final that is head to head. tests/unit/lottery_test.cc plays it with the real judge."""

import pytest
from contest import (
    BOARD,
    Contest,
    Export,
    assert_refused,
    measured,
    passed,
    source_of,
    verdict_of,
)
from harness import HONEST, refused, wait_for
from stand_in import StandIn
from stubs import service

# Of a kernel of about 200 us, so 2%.
BOUND_US = 4


def timed(speedup, spread=0.003, witness=None):
    return measured(speedup, spread, witness, BOUND_US)


def with_bare_turns(speedup, old_us, new_us):
    """A match whose stamped turns leave its lead within the forgery bound."""
    fields = timed(speedup)
    timing = fields["cases"][-1].timing
    timing.baseline.bare_mean_us = old_us
    timing.submission.bare_mean_us = new_us
    timing.bare_bound_us = 2
    return fields


def source_by(entrant):
    return f"// {entrant}\n{HONEST}"


def author_of(file):
    return file.content.decode().split()[1]


@pytest.fixture
def contest(tmp_path):
    with Contest(tmp_path, "--lease", "2") as contest:
        passed(contest.create("--head-to-head"))
        yield contest


def play_finals(contest, finals):
    """Closes the board, and ends each entrant's own run with these fields."""
    contest.order("close")
    for _ in finals:
        job = contest.gpu.lease()
        contest.gpu.finish(job, **finals[author_of(job.submission.files[0])])


def reach_matches(contest, **finals):
    for entrant in finals:
        contest.enter(entrant, source_by(entrant), **timed(1))
    play_finals(contest, finals)


def play_match(contest, **fields):
    return contest.play(old_settings=True, **fields)


def play_with_rematches(contest, **fields):
    """Ends every match and rematch with these fields, and returns the last job."""
    while contest.record()["state"] == "BOARD_STATE_JUDGING":
        job = play_match(contest, **fields)
    return job


def places(contest):
    return [(name, standing["rank"]) for name, standing in contest.standings().items()]


@pytest.mark.parametrize(
    ("match", "expected", "result"),
    [
        (timed(0.95), [("ada", 1), ("bob", 2)], "ada wins"),
        (timed(1.05), [("bob", 1), ("ada", 2)], "bob wins"),
        (timed(0.985), [("ada", 1), ("bob", 1)], "a draw after rematch 4"),
        (timed(1.05, witness=1.015), [("ada", 1), ("bob", 1)], "a draw after rematch 3"),
        (timed(1.001, witness=1.05), [("ada", 1), ("bob", 1)], "a draw"),
        (timed(0.95, witness=1.05), [("ada", 1), ("bob", 1)], "a draw"),
        (with_bare_turns(0.985, 300, 304.5), [("ada", 1), ("bob", 2)], "ada wins"),
        (with_bare_turns(1.05, 300, 298.6), [("ada", 1), ("bob", 1)], "a draw after rematch 3"),
        (
            {"outcome": "WRONG_ANSWER", "failure": {"side": "old"}},
            [("bob", 1), ("ada", 2)],
            "bob wins (ada: WRONG_ANSWER on vector_add)",
        ),
        (
            {"outcome": "TIME_LIMIT", "failure": {"side": "submission"}},
            [("ada", 1), ("bob", 2)],
            "ada wins (bob: TIME_LIMIT on vector_add)",
        ),
        (
            timed(1.5) | {"device": {"software": "another"}},
            [("ada", 1), ("bob", 1)],
            "a draw (not run as the board pins it, on vector_add)",
        ),
    ],
    ids=[
        "the leader wins",
        "the challenger wins",
        "a lead within the bound",
        "a forged stamp",
        "only the witness",
        "the clocks disagree",
        "a lead that bare turns show",
        "a lead that they do not",
        "the leader fails",
        "the challenger fails",
        "other software",
    ],
)
def test_a_match_decides_between_close_entries(contest, match, expected, result):
    reach_matches(contest, ada=timed(1.01), bob=timed(1), cyd=timed(0.9))

    job = play_with_rematches(contest, **match)

    sides = [author_of(job.submission.old_files[0]), author_of(job.submission.files[0])]
    assert sides == ["ada", "bob"]
    assert job.thorough
    assert places(contest) == [*expected, ("cyd", 3)]
    assert contest.record()["state"] == "BOARD_STATE_CLOSED"

    shown = contest.order("show").out
    assert shown.rstrip().endswith(result)
    assert ("too close to call" in shown) == result.startswith("a draw")
    passed(Export(contest).audit())


def with_bare_lead(winner, lead_us):
    """A match that `winner` leads by the score, and by so much in bare turns. The bound is 2 us."""
    if winner == "ada":
        return with_bare_turns(0.99, 300, 300 + lead_us)
    return with_bare_turns(1.01, 300 + lead_us, 300)


@pytest.mark.parametrize("side", ["ada", "bob"])
@pytest.mark.parametrize(
    ("leads_us", "wins"),
    [
        ([3.2, 3.2], True),
        ([1.8, 3.2, 3.2], True),
        ([2.4, 1, 0.4], False),
        ([2.4, 1.8, 1.5, 0.1], False),
        ([2.1] * 6, True),
        ([1.9] * 6, False),
    ],
    ids=[
        "a true lead",
        "one that is unlucky at first",
        "a lucky forger",
        "one that is lucky for longer",
        "always just over the bound",
        "always just under it",
    ],
)
def test_a_narrow_result_is_played_again_until_it_is_clear(contest, side, leads_us, wins):
    reach_matches(contest, ada=timed(1.01), bob=timed(1))

    for lead_us in leads_us:
        assert contest.record()["state"] == "BOARD_STATE_JUDGING"
        assert places(contest) == [("ada", 1), ("bob", 1)]
        play_match(contest, **with_bare_lead(side, lead_us))

    record = contest.record()
    [match] = record["matches"]
    assert record["state"] == "BOARD_STATE_CLOSED"
    assert match["winner"] == (side if wins else "")
    assert len(match["evaluation_ids"]) == len(leads_us)

    assert contest.order("show").out.rstrip().endswith(f"after rematch {len(leads_us) - 1}")
    assert "Rematch of bob against ada" in contest.get(f"/boards/{BOARD}")[1]
    passed(Export(contest).audit())


@pytest.mark.parametrize("side", ["ada", "bob"])
def test_a_lead_that_bare_turns_deny_is_a_draw_at_once(contest, side):
    reach_matches(contest, ada=timed(1.01), bob=timed(1))

    play_match(contest, **with_bare_lead(side, -0.1))

    assert contest.record()["state"] == "BOARD_STATE_CLOSED"
    assert places(contest) == [("ada", 1), ("bob", 1)]


def test_a_refusal_in_a_rematch_loses(contest):
    reach_matches(contest, ada=timed(1.01), bob=timed(1))

    play_match(contest, **with_bare_lead("ada", 3))
    contest.play(**refusal_of("old"))

    assert places(contest) == [("bob", 1), ("ada", 2)]


def test_an_export_cannot_leave_out_the_rematch_that_undid_a_win(contest):
    reach_matches(contest, ada=timed(1.01), bob=timed(1))
    play_match(contest, **with_bare_lead("ada", 2.4))
    play_match(contest, **with_bare_lead("ada", -0.5))

    export = Export(contest)
    record = export.record
    rematch = record["receipts"].pop()

    assert verdict_of(rematch)["run"]["rematch"] == 1
    assert_refused(export.audit(record=record), "matches are not what the receipts give")


def test_a_board_that_replayed_no_draws_is_audited_by_its_own_rule(contest):
    reach_matches(contest, ada=timed(1.01), bob=timed(1))
    play_with_rematches(contest, **with_bare_lead("ada", 0.9))

    export = Export(contest)
    record = export.record
    [match] = record["matches"]
    assert match["rematches"] == 1

    record["receipts"].pop()
    match["evaluation_ids"].pop()
    match["rematches"] = 0
    assert_refused(export.audit(record=record), "matches are not what the receipts give")

    del record["board"]["rematch_draws"]
    passed(export.audit(record=record))


def test_a_wide_interval_earns_no_share_of_a_place(contest):
    reach_matches(contest, steady=timed(1.1), erratic=timed(1.08, spread=0.2))

    assert contest.record()["state"] == "BOARD_STATE_CLOSED"
    assert places(contest) == [("steady", 1), ("erratic", 2)]


def test_a_chain_of_draws_lifts_nobody_past_an_entry_that_beats_them(contest):
    reach_matches(contest, ada=timed(1.03), bob=timed(1.015), cyd=timed(1))
    play_with_rematches(contest, **timed(0.985))

    assert places(contest) == [("ada", 1), ("bob", 1), ("cyd", 2)]
    assert "ada, bob" in contest.get("/")[1]


@pytest.mark.parametrize(
    ("ada_against_cyd", "expected"),
    [(1, [1, 2, 3]), (0.95, [1, 1, 1])],
    ids=["a draw of its ends", "a circle"],
)
def test_a_chain_of_wins_counts(contest, ada_against_cyd, expected):
    reach_matches(contest, ada=timed(1.002), bob=timed(1.001), cyd=timed(1))

    for _ in range(3):
        job = contest.gpu.lease()
        sides = (author_of(job.submission.old_files[0]), author_of(job.submission.files[0]))
        leaders_speedup = ada_against_cyd if sides == ("ada", "cyd") else 1.05
        contest.gpu.finish(job, old_settings=True, **timed(1 / leaders_speedup))

    assert places(contest) == list(zip(["ada", "bob", "cyd"], expected, strict=True))
    passed(Export(contest).audit())


def test_the_ninth_gains_nothing_by_playing_no_match(contest):
    reach_matches(contest, **{f"team-{i}": timed(1.01 - i / 1000) for i in range(9)})

    for _ in range(28):
        play_match(contest, **timed(0.95))

    assert [rank for _, rank in places(contest)] == [1, 2, 3, 4, 5, 6, 7, 8, 8]
    assert places(contest)[-1] == ("team-8", 8)


def test_only_the_first_eight_play(contest):
    far_apart = {f"team-{i}": timed(1.9 - i / 10) for i in range(7)}
    reach_matches(contest, **far_apart, eighth=timed(1.01), ninth=timed(1))

    assert contest.record()["state"] == "BOARD_STATE_CLOSED"
    assert places(contest)[-2:] == [("eighth", 8), ("ninth", 8)]

    contest.order("disqualify", "team-0", "--reason", "copied")
    assert contest.record()["state"] == "BOARD_STATE_JUDGING"
    play_match(contest, **timed(1.05))
    assert places(contest)[-3:] == [("ninth", 7), ("eighth", 8), ("team-0", 0)]


def test_a_match_with_no_judgement_is_played_again_and_at_last_is_a_draw(contest):
    reach_matches(contest, ada=timed(1.01), bob=timed(1))

    # This worker has not said that it built the old side with its own settings.
    contest.play(**timed(1.5))
    assert contest.record()["state"] == "BOARD_STATE_JUDGING"
    play_match(contest, outcome="INCONCLUSIVE")
    wait_for(contest.waiting, "the second retry")
    play_match(contest, outcome="INCONCLUSIVE")

    assert places(contest) == [("ada", 1), ("bob", 1)]
    assert contest.record()["matches"][0]["note"] == "INCONCLUSIVE on vector_add"


@pytest.fixture
def two_cards(tmp_path):
    """A contest whose match awaits both cards, and the second of those."""
    with Contest(tmp_path) as contest:
        second = StandIn(contest.server, uuid="GPU-2")
        passed(contest.create("--head-to-head", "--cards", 2))
        finals = {"ada": timed(1.01), "bob": timed(1)}
        reach_matches(contest, **finals)

        for _ in finals:
            job = second.lease()
            second.finish(job, **finals[author_of(job.submission.files[0])])
        yield contest, second


def refusal_of(side):
    return {"outcome": "WRONG_ANSWER", "failure": {"side": side}, "old_settings": True}


def test_a_refusal_on_one_card_loses_though_the_other_never_played(two_cards):
    contest, _ = two_cards

    contest.play(**refusal_of("submission"))

    assert places(contest) == [("ada", 1), ("bob", 2)]
    passed(Export(contest).audit())


def test_a_match_in_which_each_card_refuses_another_side_is_a_draw(two_cards):
    contest, second = two_cards
    jobs = [contest.gpu.lease(), second.lease()]

    contest.gpu.finish(jobs[0], **refusal_of("old"))
    second.finish(jobs[1], **refusal_of("submission"))

    assert places(contest) == [("ada", 1), ("bob", 1)]


def test_no_entry_can_use_up_the_choices_of_its_rival(contest):
    choices = [{"name": f"junk-{i}"} for i in range(257)]

    with refused("INVALID_ARGUMENT", "256 choices for a side"):
        contest.user("ada").submit(choices=choices)


def test_each_side_of_a_match_is_built_as_it_was_entered(contest):
    entries = {
        "ada": {"sweeps": ["A=1,2"], "choices": [{"name": "sweep", "index": 1}]},
        "bob": {"options": {"defines": ["B=3"]}, "choices": [{"old": True, "name": "sweep"}]},
    }
    for entrant, fields in entries.items():
        echo = {"sweeps": fields.get("sweeps", [])}
        id = contest.user(entrant).submit(source_by(entrant), **fields)
        contest.play(**timed(1), **echo)
        passed(contest.nominate(entrant, id))
        contest.play(**timed(1), **echo)
    play_finals(contest, {"ada": timed(1.01) | {"sweeps": ["A=1,2"]}, "bob": timed(1)})

    wanted = contest.gpu.lease().submission

    assert wanted.match
    assert (wanted.options.defines, wanted.sweeps) == (["B=3"], [])
    assert (wanted.old_settings.options.defines, wanted.old_settings.sweeps) == ([], ["A=1,2"])
    assert [(choice.old, choice.index) for choice in wanted.choices] == [(True, 1)]


def test_no_submitter_can_ask_for_a_match(contest):
    old_files = [service.SourceFile(name="old.cu", content=b"")]

    with refused("INVALID_ARGUMENT", "only a board"):
        contest.user("ada").submit(old_files=old_files, match=True)


def test_a_board_has_matches_by_default(tmp_path):
    with Contest(tmp_path) as contest:
        passed(contest.admin.run("board", "create", BOARD, "vector_add", "--gpu-model", "h100"))
        reach_matches(contest, ada=timed(1.001), bob=timed(1))

        assert contest.record()["matches"][0]["awaited"]


def test_a_board_can_do_without_matches(tmp_path):
    with Contest(tmp_path) as contest:
        passed(contest.create("--no-head-to-head"))
        reach_matches(contest, ada=timed(1.001), bob=timed(1))

        assert contest.record()["state"] == "BOARD_STATE_CLOSED"
        assert places(contest) == [("ada", 1), ("bob", 2)]


def test_matches_are_shown_and_audited(contest):
    reach_matches(contest, ada=timed(1.01), bob=timed(1))
    job = play_match(contest, **timed(1.05))
    assert source_of(job) == source_by("bob")

    export = Export(contest)
    [match] = export.record["matches"]
    page = f"/boards/{BOARD}/entries/{match['evaluation_ids'][0]}"
    assert page in contest.get(f"/boards/{BOARD}")[1]
    assert "bob against ada" in contest.get(page)[1]

    record = export.record
    record["matches"][0]["winner"] = "ada"
    assert_refused(export.audit(record=record), "matches are not what the receipts give")

    record = export.record
    receipt = record["receipts"].pop()
    assert_refused(export.audit(record=record), "is not what the receipts give")

    verdict = verdict_of(receipt)
    verdict["run"]["rival_attempt_id"] = verdict["run"]["attempt_id"]
    verdict["run"]["rival"] = "bob"
    record["receipts"].append(export.signed(receipt, verdict))
    assert_refused(export.audit(record=record), "is not of the files")
