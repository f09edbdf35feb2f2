"""Receipts of each kind, with what the release reads in them and in the board's export."""

import seeded
from contest import passed
from harness import run

PASSING = "packs/axpy_in_place/starter.cu"
NEW_SIDE = "packs/axpy_in_place/solutions/slightly_off.cu"
REFUSED = "packs/mixture/cheats/one_row_short.cu"
SOURCES = {"passing": PASSING, "refused": REFUSED, "comparison": NEW_SIDE, "scored": PASSING}


def write(release, scratch):
    root = release.folder
    (root / "receipts").mkdir()

    seeded.write_secrets(scratch / "state")
    machine = ["--device", "cpu", "--state", scratch / "state", "--problems", release.packs]

    def sign(name, code, *command):
        result = run(*command, *machine, "--receipt", root / f"receipts/{name}.json")
        assert result.code == code, result.out + result.err

    sign("passing", 0, "eval", "axpy_in_place", root / PASSING, "--nonce", "any text")
    sign("refused", 1, "eval", "mixture", root / REFUSED)
    sign("comparison", 0, "compare", "axpy_in_place", root / PASSING, root / NEW_SIDE)
    (root / "receipts/scored.json").write_text(_receipt_of_attempt(release, "team-a"))

    read = {name: _verify(release, name, source) for name, source in SOURCES.items()}
    release.write("receipts.json", read)

    audit = run("board", "audit", root / "export.json", "--key", release.public_keys, "--json")
    record = passed(audit).json
    del record["receipts"]
    release.write("audit.json", record)


def _receipt_of_attempt(release, entrant):
    """It is in the export, and was signed before the key was rotated."""
    answers = release.read("stores/sqlite.json")
    (id,) = [
        request["id"]
        for request in answers["requests"]
        if (request["submitter"], request["request_id"]) == (entrant, "attempt")
    ]
    return answers["evaluations"]["whole"][id]["receipt"]


def _verify(release, name, source):
    receipt = release.folder / f"receipts/{name}.json"
    options = ["--key", release.public_keys, "--source", release.folder / source, "--json"]
    return {"source": source, "verdict": passed(run("verify", receipt, *options)).json}
