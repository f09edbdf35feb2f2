"""Receipts: verifying them, with kernseal and without, and replaying a failure from one."""

import base64
import hashlib
import json
import re
import shutil
import subprocess

import pytest
from harness import ADD, HONEST, PLAN, WRONG, adding, expect, kernel, run, statement_of
from stand_in import StandIn

NONCE = "pull request 7, größe"


@pytest.fixture(scope="module")
def signed(server):
    evaluation = server.evaluate(nonce=NONCE)
    expect("CHECKED", evaluation)
    return evaluation.receipt


@pytest.fixture
def key(server, write):
    return write("key.pem", server.call("GetPublicKey").pem)


@pytest.fixture
def verify(key, write):
    return lambda receipt, *options: run(
        "verify", write("receipt.json", receipt), "--key", key, *options
    )


def assert_not_verified(result, cause=""):
    assert (result.code, result.out) == (1, "")
    assert "NOT VERIFIED" in result.err
    assert cause in result.err


def flipped(data, index):
    changed = bytearray(data)
    changed[index] ^= 1
    return bytes(changed)


def test_receipt_verifies_with_its_source(verify, signed, write):
    result = verify(signed, "--source", write("renamed.cu", HONEST))
    assert result.code == 0
    assert "The sources match" in result.out
    assert "CHECKED" in result.out
    assert "not checked" in verify(signed).out
    assert verify(signed, "--json").json == statement_of(signed)["predicate"]


def test_statement_binds_the_outcome_to_what_was_run(server, signed):
    statement = statement_of(signed)
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert statement["subject"] == [
        {"name": "kernel.cu", "digest": {"sha256": hashlib.sha256(HONEST.encode()).hexdigest()}}
    ]
    verdict = statement["predicate"]
    assert (verdict["outcome"], verdict["nonce"]) == ("CHECKED", NONCE)
    assert verdict["problem_digest"] == server.call("GetProblem", name="vector_add").problem.digest
    assert all(verdict[field] for field in ("protocol_version", "submitter", "sign_time", "seed"))
    assert all(
        verdict["submission"][field]
        for field in ("sha256", "launch_lists_sha256", "compiler", "options")
    )
    assert verdict["device"]["emulated"]
    assert verdict["device"]["confinement"]


def test_any_changed_byte_fails(verify, signed):
    data = signed.encode()
    sampled = {*range(0, len(data), 97), *range(len(data) - 170, len(data), 7)}

    # Under another name, the key's id is an unknown field beside a signature that needs none.
    optional = range(*re.search(rb"keyid", data).span())
    for index in sampled.difference(optional):
        assert verify(flipped(data, index)).code == 1, f"byte {index} of {signed}"


def test_changed_outcome_fails(verify, signed):
    envelope = json.loads(signed)
    payload = base64.b64decode(envelope["payload"]).replace(b'"CHECKED"', b'"SCORED"')
    assert_not_verified(
        verify(json.dumps(envelope | {"payload": base64.b64encode(payload).decode()})), "changed"
    )


def test_missing_signature_fails(verify, signed):
    assert_not_verified(verify(json.dumps(json.loads(signed) | {"signatures": []})))


@pytest.mark.parametrize(
    "text", ["", "null", "{}", "[" * 100000], ids=["empty", "null", "object", "deep"]
)
def test_other_file_fails(verify, text):
    assert_not_verified(verify(text), "not a receipt")


def test_reformatted_envelope_verifies(verify, signed):
    envelope = json.loads(signed)
    for holder, field in [(envelope, "payload"), (envelope["signatures"][0], "sig")]:
        holder[field] = (
            base64.urlsafe_b64encode(base64.b64decode(holder[field])).decode().rstrip("=")
        )
    assert verify(json.dumps(envelope, indent=2, sort_keys=True).replace("\n", "\r\n")).code == 0


def test_signature_needs_no_key_id(verify, signed):
    envelope = json.loads(signed)
    del envelope["signatures"][0]["keyid"]
    assert verify(json.dumps(envelope)).code == 0

    envelope["payload"] = base64.b64encode(b"{}").decode()
    assert "does not match" in verify(json.dumps(envelope)).err


def test_wrong_key_fails(verify, signed, key, tmp_path):
    key.write_text(run("key", "--state", tmp_path / "other").out)
    assert_not_verified(verify(signed), json.loads(signed)["signatures"][0]["keyid"])


def test_unreadable_key_or_source_is_a_usage_error(verify, signed, key, tmp_path):
    assert verify(signed, "--source", tmp_path / "absent.cu").code == 2
    key.write_text("not a key")
    assert verify(signed).code == 2


@pytest.mark.parametrize(
    "source", [WRONG, HONEST + "\n", HONEST.replace("\n", "\r\n")], ids=["code", "newline", "CRLF"]
)
def test_changed_source_fails(verify, signed, write, source):
    assert_not_verified(verify(signed, "--source", write("kernel.cu", source)), "kernel.cu")


def test_every_source_must_be_given(server, verify, write):
    files = {"main.cu": PLAN + '#include "add.cuh"\n', "add.cuh": ADD}
    receipt = server.evaluate(files).receipt
    main, header = [write(name, content) for name, content in files.items()]
    assert_not_verified(verify(receipt, "--source", main), "add.cuh")
    assert verify(receipt, "--source", header, "--source", main).code == 0


@pytest.mark.parametrize(
    ("outcome", "statement"),
    [
        ("COMPILE_ERROR", "trade_secret();"),
        ("RUNTIME_ERROR", 'printf("trade_secret"); assert(!"trade_secret");'),
    ],
)
def test_rejection_is_signed_without_its_feedback(server, verify, outcome, statement):
    evaluation = server.evaluate(adding(statement))
    assert "trade_secret" in expect(outcome, evaluation).feedback.message
    result = verify(evaluation.receipt, "--json")
    assert (result.code, result.json["outcome"]) == (0, outcome)
    assert "feedback" not in result.json
    assert "trade_secret" not in str(statement_of(evaluation.receipt))


def test_embedded_server_signs_with_the_state_folders_key(local, verify, write, tmp_path):
    run(
        "eval",
        "vector_add",
        write("wrong.cu", WRONG),
        "--nonce",
        NONCE,
        "--receipt",
        tmp_path / "out.json",
        *local,
    )
    assert verify((tmp_path / "out.json").read_text(), "--json").json["nonce"] == NONCE


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_openssl_verifies_the_signature(signed, key, write):
    envelope = json.loads(signed)
    kind, body = envelope["payloadType"].encode(), base64.b64decode(envelope["payload"])
    assert kind == b"application/vnd.in-toto+json"
    signature = write("signature", base64.b64decode(envelope["signatures"][0]["sig"]))

    def verifies(message):
        command = [
            "openssl",
            "pkeyutl",
            "-verify",
            "-rawin",
            "-pubin",
            "-inkey",
            key,
            "-sigfile",
            signature,
        ]
        return (
            subprocess.run([*command, "-in", write("message", message)], check=False).returncode
            == 0
        )

    message = b"DSSEv1 %d %s %d %s" % (len(kind), kind, len(body), body)
    assert verifies(message)
    assert not verifies(flipped(message, -1))


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_key_id_is_the_openssh_fingerprint(server, signed, key, write):
    raw = base64.b64decode(key.read_text().splitlines()[1])[-32:]
    blob = b"".join(len(part).to_bytes(4, "big") + part for part in (b"ssh-ed25519", raw))
    public = write("key.pub", b"ssh-ed25519 " + base64.b64encode(blob) + b"\n")
    fingerprint = subprocess.check_output(["ssh-keygen", "-l", "-f", public], text=True).split()[1]
    assert (
        json.loads(signed)["signatures"][0]["keyid"]
        == server.call("GetPublicKey").key_id
        == fingerprint
    )


class TestReplay:
    @pytest.fixture
    def replay(self, local, write):
        return lambda receipt, source: run(
            "replay", write("receipt.json", receipt), write("kernel.cu", source), "--json", *local
        )

    @staticmethod
    def failed(server, source):
        evaluation = server.evaluate(source)
        expect("WRONG_ANSWER", evaluation)
        return evaluation.receipt, statement_of(evaluation.receipt)["predicate"]["failure"]

    def test_same_element_fails_and_a_fix_passes(self, server, replay):
        source = adding("if (n > 1000 && i < n && a[i] > 2) c[i] = b[i];")
        receipt, failure = self.failed(server, source)
        result = replay(receipt, source)
        assert result.code == 1
        for field in ("case_name", "profile", "input_key", "evidence"):
            assert result.json["failure"][field] == failure[field]

        fixed = replay(receipt, HONEST)
        assert (fixed.code, fixed.json["outcome"]) == (0, "CHECKED")
        assert "not the receipt's sources" in fixed.err

    def test_cheat_that_counts_launches_fails_at_the_same_one(self, server, replay):
        source = kernel("stops_after_12.cu")
        receipt, failure = self.failed(server, source)
        result = replay(receipt, source)

        # A miss on a stress launch convicts only at the end, so a later launch may be the first.
        assert failure["launch"] >= 13
        assert (result.code, result.json["failure"]) == (1, failure)

    @pytest.fixture
    def old_side_fails(self, server, write):
        """Compares HONEST with a wrong old side. Gives the receipt's file, and the failure."""

        def compare(source):
            old, new = write("old.cu", source), write("new.cu", HONEST)
            receipt = old.with_name("receipt.json")
            result = server.run("compare", "vector_add", old, new, "--receipt", receipt, "--json")

            assert result.json["failure"]["side"] == "old"
            return receipt, result.json["failure"]

        return compare

    @pytest.mark.parametrize("given", [["old.cu"], ["new.cu", "old.cu"]])
    def test_old_side_of_a_comparison_meets_its_own_inputs_again(
        self, old_side_fails, local, given
    ):
        # It fails only after earlier launches, so the whole evaluation is replayed.
        receipt, failure = old_side_fails(kernel("stops_after_12.cu"))

        result = run("replay", receipt, *map(receipt.with_name, given), "--json", *local)

        assert (result.code, result.json["failure"]) == (1, failure)
        assert "not the receipt's sources" not in result.err

    def test_new_side_can_be_tried_on_the_inputs_that_the_old_one_failed(
        self, old_side_fails, local
    ):
        receipt, _ = old_side_fails(adding("if (i == 0) c[0] = 7;"))

        result = run("replay", receipt, receipt.with_name("new.cu"), "--json", *local)

        assert (result.code, result.json["outcome"]) == (0, "CHECKED")
        assert "not the receipt's sources of the old side" in result.err

    def test_a_file_of_the_other_side_can_be_part_of_the_fix(self, server, write, local):
        main = '#include "part.h"\n' + adding("if (i == 0) c[0] += ERROR;")
        old_header = write("old/part.h", "#define ERROR 0\n")
        new_header = write("new/part.h", "#define ERROR 7\n")
        write("old/kernel.cu", main)
        new_main = write("new/kernel.cu", "// The new side.\n" + main)

        receipt = new_main.parent.with_name("receipt.json")
        sides = old_header.parent, new_header.parent
        compared = server.run("compare", "vector_add", *sides, "--receipt", receipt, "--json")
        assert compared.json["outcome"] == "WRONG_ANSWER"

        new_header.write_text(old_header.read_text())
        result = run("replay", receipt, new_main, new_header, "--json", *local)

        assert (result.code, result.json["outcome"]) == (0, "CHECKED")

    def test_receipt_that_passed_has_nothing_to_replay(self, replay, signed):
        result = replay(signed, HONEST)
        assert result.code == 2
        assert "no failed launch" in result.err


def test_old_receipts_verify_after_the_key_is_rotated(fleet, write):
    receipts, pems = [], []
    for generation in range(3):
        server = fleet()
        card = StandIn(server)
        id = server.submit()
        card.finish(card.lease())
        receipts.append(write(f"{generation}.json", server.get(id).receipt))
        key = server.call("GetPublicKey")
        assert key.pem not in pems
        assert list(key.old_pems) == pems[::-1]
        pems.append(key.pem)
        served = write("served.pem", server.run("key", "--all").out)
        server.stop()
        assert run("key", "--rotate", "--state", server.state).code == 0
    kept = write("kept.pem", run("key", "--all", "--state", server.state).out)
    for receipt, pem in zip(receipts, pems, strict=True):
        assert [
            run("verify", receipt, "--key", keys).code
            for keys in (served, kept, write("own.pem", pem))
        ] == [0] * 3
    assert_not_verified(run("verify", receipts[0], "--key", write("newest.pem", pems[-1])))
    assert "PRIVATE" not in kept.read_text()
