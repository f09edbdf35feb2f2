"""The boards' site, over plain HTTP: what is public, and from when."""

import importlib.util
import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from contest import BOARD, Contest, measured, passed
from harness import BINARY, BUILD, HONEST, REPOSITORY, open_channel, statement_of, wait_for
from stand_in import StandIn
from stubs import worker_grpc

HOME = f"/boards/{BOARD}"


@pytest.fixture
def contest(tmp_path):
    with Contest(tmp_path) as contest:
        yield contest


def test_site_is_read_only_and_forbids_scripts(contest):
    status, text, headers = contest.get("/")
    assert (status, headers["Content-Type"]) == (200, "text/html; charset=utf-8")
    assert "no boards yet" in text
    assert "default-src 'none'" in headers["Content-Security-Policy"]

    assert contest.get("/", "DELETE")[0] == 405
    for path in ["/boards", HOME, "/signing-key.pem", "/boards/../signing-key.pem", "/boards/%00"]:
        assert contest.get(path)[0] == 404


def test_problem_is_public_once_its_board_opens(contest):
    passed(contest.create("--opens", "2999-01-01", name="later"))
    passed(contest.create())

    paths = [
        "/boards/later/problems/vector_add",
        f"{HOME}/problems/softmax",
        f"{HOME}/problems/vector_add",
    ]
    assert [contest.get(path)[0] for path in paths] == [404, 404, 200]


def public_text(contest, spare, entry):
    """All that the site gives out about team-a. Asserts that its two attempts have no pages."""
    [run_id] = contest.standings()["team-a"]["evaluation_ids"]
    absent = [
        f"{HOME}/entries/{spare.id}",
        f"{HOME}/entries/{entry.id}",
        f"/boards/other/entries/{run_id}",
    ]
    for path in absent:
        assert contest.get(path)[0] == 404
        assert contest.get(path + "/receipt.json")[0] == 404

    present = [
        HOME,
        f"{HOME}/standings.csv",
        f"{HOME}/standings.json",
        f"{HOME}/entries/{run_id}",
        f"{HOME}/entries/{run_id}/receipt.json",
        f"{HOME}/export.json",
    ]
    texts = {}
    for path in present:
        status, text, _ = contest.get(path)
        assert status == 200, path
        texts[path] = text

    # What is signed is in base64, where a search would not find it.
    record = statement_of(texts[f"{HOME}/export.json"])["predicate"]
    statements = [statement_of(receipt) for receipt in record["receipts"]]
    assert spare.id not in json.dumps(statements)
    return json.dumps([list(texts.values()), record, statements])


def test_only_entries_are_public_their_sources_after_closing_and_feedback_never(contest):
    passed(contest.create())
    passed(contest.create(name="other", problems=["softmax"]))

    feedback = dict.fromkeys(["message", "compiler_log", "output"], "private-feedback")
    confirmation = measured(1.2) | {"feedback": feedback}
    spare = contest.attempt("team-a", "// private-spare\n" + HONEST)
    entry = contest.enter("team-a", "// entered-source\n" + HONEST, **confirmation)

    public = public_text(contest, spare, entry)
    assert "entered-source" not in public
    assert "private-" not in public

    contest.order("close")
    contest.play(**measured(1.2), feedback=feedback)

    public = public_text(contest, spare, entry)
    assert "entered-source" in public
    assert "private-" not in public


def test_page_follows_its_board(contest):
    passed(contest.create())
    assert "No entry ranks yet" in contest.get(HOME)[1]

    contest.enter("team-a", **measured(1.2))
    wait_for(lambda: "1.188×" in contest.get(HOME)[1], "the page to show the entry")


def load_benchmark():
    path = REPOSITORY / "tests/bench/board.py"
    specification = importlib.util.spec_from_file_location("fill_board", path)
    script = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(script)
    return script


def test_benchmark_fills_a_board_with_the_shipped_solutions():
    script = load_benchmark()
    solutions = BUILD.glob("share/kernels/vector_add/solutions/*.cu")
    names = ["starter", *sorted(path.stem for path in solutions)]

    with (
        ThreadPoolExecutor(1) as pool,
        script.serve(BINARY, "--no-workers", "--drain", "0") as site,
        open_channel(site.address) as channel,
    ):
        server = SimpleNamespace(worker_api=worker_grpc.WorkerServiceStub(channel))
        gpu = StandIn(server, token=site.token("gpu", "worker"))
        page = pool.submit(script.fill, site, "vector_add", "NVIDIA")

        # Each has an attempt, a confirmation and a final.
        for _ in range(3 * len(names)):
            job = gpu.lease()
            assert not page.done()
            speedup = 1.5 if job.thorough else 1.2
            gpu.finish(job, **measured(speedup))

        # They are all alike, so each pair plays a match.
        for _ in itertools.combinations(names, 2):
            gpu.finish(gpu.lease(), **measured(1), old_settings=True)
        text = page.result().decode()

    assert text.count("<b>1.485×</b>") == len(names)
    assert [name for name in names if f"<b>{name}</b>" not in text] == []
