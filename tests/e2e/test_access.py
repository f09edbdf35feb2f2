"""Tokens, roles, and what one submitter can learn of another."""

import hashlib

import pytest
from google.protobuf import descriptor_pb2
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc
from harness import PATIENCE, WRONG, bearer, code_of, create_token, expect, refused, run, wait_for
from stand_in import StandIn
from stubs import service

ROLES = {"submitter", "worker", "admin"}
# Who may make each call. A call that the server has and this table lacks fails the tests.
ALLOWED = {
    f"/kernseal.v1.{name}Service/{method}": roles
    for name, roles, methods in [
        (
            "Evaluation",
            {"submitter", "admin"},
            "Evaluate Submit GetEvaluation ListEvaluations WatchEvaluation",
        ),
        ("Evaluation", {"submitter", "admin"}, "CancelEvaluation ListProblems GetProblem"),
        ("Evaluation", ROLES, "GetPublicKey"),
        ("Evaluation", {"admin"}, "PushProblem"),
        ("Board", {"submitter", "admin"}, "ListBoards GetBoard SubmitEntry ExportBoard"),
        ("Board", {"admin"}, "CreateBoard CloseBoard DisqualifyEntry RejudgeBoard"),
        ("Worker", {"worker"}, "Register Lease GetPack Renew Finish Leave"),
    ]
    for method in methods.split()
}


def served_methods(server):
    def ask(**fields):
        stub = reflection_pb2_grpc.ServerReflectionStub(server.channel)
        (answer,) = stub.ServerReflectionInfo(
            iter([reflection_pb2.ServerReflectionRequest(**fields)]), PATIENCE
        )
        return answer

    methods = set()
    for listed in ask(list_services="").list_services_response.service:
        if listed.name.startswith("grpc."):
            continue
        serialized = ask(
            file_containing_symbol=listed.name
        ).file_descriptor_response.file_descriptor_proto[0]
        file = descriptor_pb2.FileDescriptorProto.FromString(serialized)
        methods |= {
            f"/{file.package}.{each.name}/{method.name}"
            for each in file.service
            for method in each.method
        }
    return methods


def admission(server, metadata):
    """How each call with an empty request is met: "admitted", or the code of the refusal."""

    def answer(method):
        code = code_of(
            lambda: list(
                server.channel.unary_stream(method)(b"", metadata=metadata, timeout=PATIENCE)
            )
        )
        return (
            "admitted"
            if code in ("OK", "INVALID_ARGUMENT", "NOT_FOUND", "FAILED_PRECONDITION")
            else code
        )

    return {method: answer(method) for method in served_methods(server)}


def admitting(role, otherwise):
    return {method: "admitted" if role in roles else otherwise for method, roles in ALLOWED.items()}


@pytest.fixture
def tokens(store):
    return {role: create_token(f"the-{role}", role, *store) for role in ROLES}


@pytest.fixture
def guarded(fleet, tokens):
    return fleet("--require-tokens")


def test_every_call_needs_a_token(guarded, tokens):
    nobody = dict.fromkeys(ALLOWED, "UNAUTHENTICATED")
    assert admission(guarded, []) == nobody
    for token in (tokens["admin"], tokens["worker"], guarded.worker_token):
        near = token[:-1] + ("1" if token[-1] == "0" else "0")
        digest = hashlib.sha256(token.encode()).hexdigest()
        wrong = [f"Bearer {each}" for each in (token[:-1], token + "0", near, digest)]
        for authorization in ["", "Bearer", token, f"Basic {token}", *wrong]:
            assert admission(guarded, [("authorization", authorization)]) == nobody, authorization


def test_every_call_needs_its_role(guarded, tokens):
    for role, token in [*tokens.items(), ("worker", guarded.worker_token)]:
        assert admission(guarded, bearer(token)) == admitting(role, "PERMISSION_DENIED"), role


def test_on_loopback_a_caller_with_no_token_is_only_a_submitter(fleet):
    server = fleet()
    assert admission(server, []) == admitting("submitter", "UNAUTHENTICATED")
    assert admission(server, bearer("wrong")) == dict.fromkeys(ALLOWED, "UNAUTHENTICATED")


def test_submitter_sees_only_their_own(fleet):
    server = fleet()
    team_a, team_b, admin = (
        server.user("team_a"),
        server.user("team_b"),
        server.user("root", "admin"),
    )
    card = StandIn(server)
    done = team_a.submit(request_id="shared")
    card.finish(card.lease())
    queued = team_a.submit()
    his = team_b.submit(WRONG, request_id="shared")
    for stranger in (team_b, server):
        for call in (stranger.get, stranger.watch, stranger.cancel):
            for id in (done, queued, "0" * 32):
                with refused("NOT_FOUND", f"there is no evaluation '{id}'"):
                    call(id)

    def listed(user, **fields):
        return [evaluation.id for evaluation in user.call("ListEvaluations", **fields).evaluations]

    assert [listed(user) for user in (team_a, team_b, server, admin)] == [
        [queued, done],
        [his],
        [],
        [his, queued, done],
    ]
    assert listed(team_b, problem="vector_add") == [his]
    assert (
        listed(team_b, page_token=admin.call("ListEvaluations", page_size=1).next_page_token) == []
    )
    assert expect("CHECKED", admin.get(done)).submitter == "team_a"
    assert server.user("team_a").get(queued).state == service.STATE_QUEUED
    assert admin.cancel(queued).state == service.STATE_CANCELLED


def test_tokens_are_listed_and_revoked(guarded, store):
    first, second, team_b = guarded.user("team_a"), guarded.user("team_a"), guarded.user("team_b")

    def listed():
        return [
            token
            for token in run("token", "list", "--json", *store).json["tokens"]
            if token["name"] == "team_a"
        ]

    def answer(user):
        return code_of(lambda: user.call("ListEvaluations"))

    assert [answer(user) for user in (first, second, team_b)] == ["OK"] * 3
    assert run("token", "revoke", listed()[0]["id"], *store).code == 0
    assert [(token["role"], token["revoked"]) for token in listed()] == [
        ("submitter", True),
        ("submitter", False),
    ]
    wait_for(lambda: answer(first) == "UNAUTHENTICATED", "the revocation")
    assert answer(second) == "OK"
    assert run("token", "revoke", "team_a", *store).code == 0
    wait_for(lambda: answer(second) == "UNAUTHENTICATED", "the revocation")
    assert answer(team_b) == "OK"
    assert run("token", "revoke", "nobody", *store).code == 2


def test_revoked_submitter_stops_watching(guarded, store):
    team_a = guarded.user("team_a")
    card = StandIn(guarded)
    updates = team_a.call("WatchEvaluation", id=team_a.submit())
    next(updates)
    assert run("token", "revoke", "team_a", *store).code == 0
    wait_for(
        lambda: code_of(lambda: team_a.call("ListEvaluations")) == "UNAUTHENTICATED",
        "the revocation",
    )
    card.finish(card.lease())
    with refused("UNAUTHENTICATED"):
        list(updates)


@pytest.mark.parametrize("name", ["local", "", "two words", "a/b", "n" * 65])
def test_bad_name_gets_no_token(tmp_path, name):
    result = run("token", "create", name, "--state", tmp_path)
    assert (result.code, result.out) == (2, "")


def test_only_hashes_are_kept(guarded, tokens, store, postgres):
    for token in tokens.values():
        admission(guarded, bearer(token))
        admission(guarded, bearer(token + "0"))
    kept = "".join(path.read_text("latin-1") for path in guarded.state.iterdir() if path.is_file())
    kept += postgres.dump(store[-1]) if "--database" in store else ""
    shown = (
        guarded.log.read_text()
        + run("token", "list", *store).out
        + run("token", "list", "--json", *store).out
    )
    for token in tokens.values():
        digest = hashlib.sha256(token.encode()).hexdigest()
        assert digest in kept
        assert digest not in shown
        assert token[-32:] not in kept + shown


def test_worker_with_a_submitters_token_ends_and_says_why(serve, work):
    server = serve("--no-workers")
    worker = work(server, token=server.user("team_a").token)
    assert worker.process.wait(PATIENCE) != 0
    assert "needs the role worker" in worker.log.read_text()
