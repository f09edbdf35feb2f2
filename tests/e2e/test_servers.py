"""Several servers on one PostgreSQL database, and packs that are pushed to them."""

import shutil

import pytest
from contest import BOARD, Contest, passed
from harness import EXIT_USAGE, PATIENCE, REPOSITORY, expect, refused, run, submission
from stand_in import StandIn
from stubs import service


@pytest.fixture
def start(serve, shared):
    """Starts one more server on the test's database."""
    return lambda *options: serve("--no-workers", *shared, *options, state=shared[1])


@pytest.fixture(scope="module")
def admitted(tmp_path_factory, local):
    pack = tmp_path_factory.mktemp("problems") / "pushed"
    assert run("problem", "new", pack).code == 0

    result = run("problem", "admit", pack, *local)
    assert result.code == 0, result.out + result.err
    return pack


def test_evaluation_passes_through_any_server(start):
    first, second = start(), start()
    team_a = first.user("team_a")
    id = team_a.submit()
    updates = team_a.call("WatchEvaluation", id=id)
    assert next(updates).evaluation.state == service.STATE_QUEUED

    card = StandIn(first, emulated=True)
    job = card.lease()
    card.server = second
    card.finish(job)

    evaluation = list(updates)[-1].evaluation
    expect("CHECKED", evaluation)
    assert second.using(team_a.token).get(id) == evaluation


def test_request_id_gives_one_evaluation_on_all_servers(start):
    servers = [start(), start()]

    for request_id in "abcde":
        request = service.SubmitRequest(submission=submission(), request_id=request_id)
        calls = [server.api.Submit.future(request, timeout=PATIENCE) for server in servers * 4]
        assert len({call.result().evaluation.id for call in calls}) == 1

    assert len(servers[0].listed()) == 5


def test_acknowledged_submission_survives_whatever_the_database_defaults_to(
    start, shared, postgres
):
    name = postgres.sql(shared[-1], "SELECT current_database()")
    postgres.sql(shared[-1], f"ALTER DATABASE {name} SET synchronous_commit = off")
    server = start()
    ids = [server.submit() for _ in range(3)]

    postgres.kill()
    postgres.start()

    assert start().listed() == ids[::-1]


def test_server_of_a_shared_database_makes_no_key_of_its_own(shared, tmp_path):
    options = ["--device", "cpu", "--no-workers", "--listen", "127.0.0.1:0", "--state", tmp_path]
    database = shared[2:]

    result = run("serve", *options, *database, without_call="bind")

    assert result.code == EXIT_USAGE
    assert "kernseal key" in result.err
    assert not (tmp_path / "signing-key.pem").exists()


def test_pushed_pack_reaches_another_server_and_its_worker(start, work, admitted):
    first, second = start(), start()
    with refused("NOT_FOUND"):
        second.call("GetProblem", name="pushed")

    result = first.user("root", "admin").run("problem", "push", admitted)
    problem = second.call("GetProblem", name="pushed").problem
    assert (result.code, result.out) == (0, f"Pushed pushed, digest {problem.digest}\n")
    assert "pushed" in [each.name for each in second.call("ListProblems").problems]

    first.kill()
    work(second)
    verdict = expect("CHECKED", second.evaluate(problem.starter, "pushed"))
    assert verdict.problem_digest == problem.digest


def test_pack_is_replaced_only_by_an_admin_and_only_if_admitted(start, admitted, tmp_path):
    first, second = start(), start()
    admin = first.user("root", "admin")
    pack = shutil.copytree(admitted, tmp_path / admitted.name)

    def push(user, statement):
        (pack / "statement.md").write_text(statement)
        return user.run("problem", "push", pack)

    for statement in ("First.\n", "Second.\n"):
        assert push(admin, statement).code == 0
        assert second.call("GetProblem", name="pushed").problem.statement.startswith(statement)

    assert "role admin" in push(first.user("team_a"), "Hers.").err

    with (pack / "reference.cu").open("a") as reference:
        reference.write("__device__ int changed;\n")
    assert "changed since its admission" in push(admin, "Stale.").err
    assert second.call("GetProblem", name="pushed").problem.statement.startswith("Second.\n")


def test_withdrawn_pack_is_gone_from_every_server_but_its_jobs_go_on(start, work, admitted):
    first, second = start(), start()
    admin = first.user("root", "admin")
    admin.run("problem", "push", admitted)
    problem = second.call("GetProblem", name="pushed").problem
    accepted = second.submit(problem.starter, "pushed")

    result = admin.run("problem", "withdraw", "pushed")

    assert (result.code, result.out) == (0, f"Withdrew pushed, digest {problem.digest}\n")
    assert "pushed" not in [each.name for each in second.call("ListProblems").problems]
    with refused("NOT_FOUND"):
        second.submit(problem.starter, "pushed")
    with refused("NOT_FOUND", "no pack is pushed"):
        admin.call("WithdrawProblem", name="pushed")

    work(second)
    expect("CHECKED", second.finished(accepted))


def test_withdrawal_uncovers_a_folders_pack_and_a_new_push_is_seen(start, admitted, tmp_path):
    first, second = start(), start("--problems", admitted.parent)
    admin = first.user("root", "admin")
    pack = shutil.copytree(admitted, tmp_path / admitted.name)

    def served():
        return second.call("GetProblem", name="pushed").problem.statement

    for statement in ("First.\n", "Second.\n"):
        (pack / "statement.md").write_text(statement)
        admin.run("problem", "push", pack)
        assert served().startswith(statement)

        admin.run("problem", "withdraw", "pushed")
        assert served().startswith((admitted / "statement.md").read_text())


def test_problem_of_an_open_board_is_not_withdrawn(tmp_path):
    with Contest(tmp_path) as contest:
        passed(contest.admin.run("problem", "push", REPOSITORY / "kernels/vector_add"))
        passed(contest.create())

        with refused("FAILED_PRECONDITION", f"the board {BOARD} has the problem"):
            contest.admin.call("WithdrawProblem", name="vector_add")

        contest.order("close")
        passed(contest.admin.run("problem", "withdraw", "vector_add"))


@pytest.mark.parametrize(
    ("name", "files"),
    [("empty", {}), ("../up", {"problem.toml": b""}), ("odd", {"../problem.toml": b""})],
)
def test_malformed_pack_is_refused(serve, name, files):
    admin = serve("--no-workers").user("root", "admin")
    with refused("INVALID_ARGUMENT"):
        admin.call("PushProblem", name=name, files=files)
