"""What a server says of its store. The release's answers are recorded, and later ones compared.

Each function takes a harness.Server with an admin's token.
"""

from contest import BOARD, passed
from harness import PATIENCE, bearer, run, statement_of
from recorded import every_field
from stubs import board


def call_boards(server, method, **fields):
    request = getattr(board, method + "Request")(**fields)
    call = getattr(server.board_api, method)
    return call(request, timeout=PATIENCE, metadata=bearer(server.token))


def without_wording(problem):
    """A problem as JSON, less the sentences that kernseal itself writes about it."""
    return {key: value for key, value in problem.items() if key not in ("rule", "baseline")}


def evaluations(server):
    listed = server.call("ListEvaluations", page_size=1000).evaluations
    return {
        "listed": [every_field(evaluation) for evaluation in listed],
        "whole": {evaluation.id: every_field(server.get(evaluation.id)) for evaluation in listed},
    }


def boards(server):
    record = every_field(call_boards(server, "GetBoard", name=BOARD).record)
    del record["time"]

    export = call_boards(server, "ExportBoard", name=BOARD).envelope
    return {
        "listed": every_field(call_boards(server, "ListBoards")),
        "record": record,
        "attempts": statement_of(export)["predicate"]["attempts"],
        "csv": passed(server.run("board", "show", BOARD, "--csv")).out,
    }


def tokens(server):
    return passed(run("token", "list", "--json", *server.store)).json["tokens"]


def keys(server):
    return every_field(server.call("GetPublicKey"))


def problems(server, names):
    shown = {name: server.call("GetProblem", name=name).problem for name in names}
    return {name: without_wording(every_field(problem)) for name, problem in shown.items()}
