"""Tokens, roles, and what one submitter can learn of another."""

import hashlib

import pytest
from google.protobuf import descriptor_pb2
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc
from harness import (
    EXIT_USAGE,
    PATIENCE,
    WRONG,
    bearer,
    code_of,
    create_token,
    expect,
    refused,
    run,
    wait_for,
)
from stand_in import StandIn
from stubs import service

ROLES = {"submitter", "worker", "admin"}
# How a call with an empty request can end, once its caller has been let in.
ADMITTED_CODES = ("OK", "INVALID_ARGUMENT", "NOT_FOUND", "FAILED_PRECONDITION")


def open_to(roles, service_name, methods):
    prefix = f"/kernseal.v1.{service_name}Service/"
    return {prefix + method: roles for method in methods.split()}


# Who may make each call. A call that the server has and this table lacks fails the tests.
ALLOWED = {
    **open_to({"submitter", "admin"}, "Evaluation", "Evaluate Submit CancelEvaluation"),
    **open_to({"submitter", "admin"}, "Evaluation", "GetEvaluation WatchEvaluation"),
    **open_to({"submitter", "admin"}, "Evaluation", "ListEvaluations ListProblems GetProblem"),
    **open_to({"submitter", "admin"}, "Evaluation", "ImportProblem"),
    **open_to(ROLES, "Evaluation", "GetPublicKey"),
    **open_to({"admin"}, "Evaluation", "PushProblem WithdrawProblem"),
    **open_to({"submitter", "admin"}, "Board", "ListBoards GetBoard SubmitEntry ExportBoard"),
    **open_to({"admin"}, "Board", "CreateBoard CloseBoard DisqualifyEntry RejudgeBoard"),
    **open_to({"admin"}, "Board", "ExtendBoard GrantAttempts ReinstateEntry"),
    **open_to({"worker"}, "Worker", "Register Lease GetPack Renew Finish Leave"),
}


def reflect(server, **fields):
    """Asks the reflection service one question."""
    stub = reflection_pb2_grpc.ServerReflectionStub(server.channel)
    question = reflection_pb2.ServerReflectionRequest(**fields)
    (answer,) = stub.ServerReflectionInfo(iter([question]), PATIENCE)
    return answer


def served_methods(server):
    """The path of every method that the server has, other than gRPC's own."""
    methods = set()
    for listed in reflect(server, list_services="").list_services_response.service:
        if listed.name.startswith("grpc."):
            continue

        answer = reflect(server, file_containing_symbol=listed.name)
        serialized = answer.file_descriptor_response.file_descriptor_proto[0]
        file = descriptor_pb2.FileDescriptorProto.FromString(serialized)

        for described in file.service:
            prefix = f"/{file.package}.{described.name}/"
            methods |= {prefix + method.name for method in described.method}
    return methods


def admission(server, metadata):
    """How each call with an empty request is met: "admitted", or the code of the refusal."""

    def answer(method):
        call = server.channel.unary_stream(method)
        code = code_of(lambda: list(call(b"", metadata=metadata, timeout=PATIENCE)))
        return "admitted" if code in ADMITTED_CODES else code

    return {method: answer(method) for method in served_methods(server)}


def admitting(role, otherwise):
    """What `admission` should give for a caller in this role."""
    return {method: "admitted" if role in roles else otherwise for method, roles in ALLOWED.items()}


def listing_code(user):
    """The status of a call that any submitter may make."""
    return code_of(lambda: user.call("ListEvaluations"))


def await_revocation(user):
    wait_for(lambda: listing_code(user) == "UNAUTHENTICATED", "the revocation")


@pytest.fixture
def tokens(store):
    def create(role):
        rights = [] if role == "worker" else ["--may-bring-problems"]
        return create_token(f"the-{role}", role, *store, *rights)

    return {role: create(role) for role in ROLES}


@pytest.fixture
def guarded(fleet, tokens):
    """A server that requires tokens."""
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
    team_a = server.user("team_a")
    team_b = server.user("team_b")
    admin = server.user("root", "admin")
    card = StandIn(server)

    done = team_a.submit(request_id="shared")
    card.finish(card.lease())
    queued = team_a.submit()
    of_team_b = team_b.submit(WRONG, request_id="shared")

    for stranger in (team_b, server):
        for call in (stranger.get, stranger.watch, stranger.cancel):
            for id in (done, queued, "0" * 32):
                with refused("NOT_FOUND", f"there is no evaluation '{id}'"):
                    call(id)

    assert team_a.listed() == [queued, done]
    assert team_b.listed() == [of_team_b]
    assert server.listed() == []
    assert admin.listed() == [of_team_b, queued, done]
    assert team_b.listed(problem="vector_add") == [of_team_b]

    admins_page_token = admin.call("ListEvaluations", page_size=1).next_page_token
    assert team_b.listed(page_token=admins_page_token) == []

    assert expect("CHECKED", admin.get(done)).submitter == "team_a"
    assert server.user("team_a").get(queued).state == service.STATE_QUEUED
    assert admin.cancel(queued).state == service.STATE_CANCELLED


def test_tokens_are_listed_and_revoked(guarded, store):
    def tokens_of_team_a():
        tokens = run("token", "list", "--json", *store).json["tokens"]
        return [token for token in tokens if token["name"] == "team_a"]

    first = guarded.user("team_a")
    second = guarded.user("team_a")
    team_b = guarded.user("team_b")
    assert [listing_code(user) for user in (first, second, team_b)] == ["OK"] * 3

    first_id = tokens_of_team_a()[0]["id"]
    assert run("token", "revoke", first_id, *store).code == 0
    listed = [(token["role"], token["revoked"]) for token in tokens_of_team_a()]
    assert listed == [("submitter", True), ("submitter", False)]
    await_revocation(first)
    assert listing_code(second) == "OK"

    assert run("token", "revoke", "team_a", *store).code == 0
    await_revocation(second)
    assert listing_code(team_b) == "OK"

    assert run("token", "revoke", "nobody", *store).code == EXIT_USAGE


def test_revoked_submitter_stops_watching(guarded, store):
    team_a = guarded.user("team_a")
    card = StandIn(guarded)
    updates = team_a.call("WatchEvaluation", id=team_a.submit())
    next(updates)

    # With another token left, the submitter's job is not cancelled.
    listed = run("token", "list", "--json", *store).json["tokens"]
    (first,) = [token for token in listed if token["name"] == "team_a"]
    guarded.user("team_a")

    assert run("token", "revoke", first["id"], *store).code == 0
    await_revocation(team_a)
    card.finish(card.lease())

    with refused("UNAUTHENTICATED"):
        list(updates)


@pytest.mark.parametrize("name", ["local", "", "two words", "a/b", "n" * 65])
def test_bad_name_gets_no_token(tmp_path, name):
    result = run("token", "create", name, "--state", tmp_path)
    assert (result.code, result.out) == (EXIT_USAGE, "")


def test_only_hashes_are_kept(guarded, tokens, store, postgres):
    for token in tokens.values():
        admission(guarded, bearer(token))
        admission(guarded, bearer(token + "0"))

    kept = "".join(path.read_text("latin-1") for path in guarded.state.iterdir() if path.is_file())
    if "--database" in store:
        kept += postgres.dump(store[-1])

    shown = guarded.log.read_text()
    shown += run("token", "list", *store).out
    shown += run("token", "list", "--json", *store).out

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
