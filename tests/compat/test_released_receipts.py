"""What a release signed still verifies, replays and passes its audit."""

import base64
import json

import pytest
import python_package
from contest import passed, payload_of, verdict_of
from harness import run
from recorded import assert_kept
from releases import each_key_of

EACH_RECEIPT = pytest.mark.parametrize(("release", "name"), each_key_of("receipts.json"), ids=str)


def files_of(release, name):
    """The receipt, and the source that it is for."""
    source = release.read("receipts.json")[name]["source"]
    return release.folder / f"receipts/{name}.json", release.folder / source


def altered(envelope, old, new):
    """The envelope with other text in its statement, under the same signature."""
    payload = payload_of(envelope)
    assert old in payload

    forged = base64.b64encode(payload.replace(old, new)).decode()
    return json.dumps(json.loads(envelope) | {"payload": forged})


@EACH_RECEIPT
def test_command_verifies(release, name):
    receipt, source = files_of(release, name)
    result = run("verify", receipt, "--key", release.public_keys, "--source", source, "--json")
    assert_kept(release.read("receipts.json")[name]["verdict"], passed(result).json)


@EACH_RECEIPT
def test_python_package_verifies(release, name):
    receipt, source = files_of(release, name)
    answer = python_package.verify_receipt(receipt, release.public_keys, source)

    envelope = receipt.read_text()
    signed = {
        "key_id": json.loads(envelope)["signatures"][0]["keyid"],
        "outcome": verdict_of(envelope)["outcome"],
        "verdict": verdict_of(envelope),
    }
    # JSON spells a 32-bit float with more digits or fewer.
    assert_kept(signed, answer, tolerance=1e-6)


def test_altered_receipt_does_not_verify(release, write):
    receipt, source = files_of(release, "refused")
    forged = write("forged.json", altered(receipt.read_text(), b"WRONG_ANSWER", b"CHECKED"))

    assert run("verify", forged, "--key", release.public_keys, "--source", source).code == 1
    assert "bad_receipt" in python_package.verify_receipt(forged, release.public_keys, source)


def test_failure_replays_on_the_same_inputs(release, local):
    """The expected value is a sum over inputs of many kinds, so it shows how a key draws them."""
    receipt, source = files_of(release, "refused")
    result = run("replay", receipt, source, "--problems", release.packs, "--json", *local)
    assert result.code == 1, result.err

    failure = release.read("receipts.json")["refused"]["verdict"]["failure"]
    # The inputs come from the C library's logf and cosf, whose last bits may vary.
    assert_kept(failure, result.json["failure"], tolerance=1e-6)


def test_export_passes_its_audit(release):
    audit = ["board", "audit", release.folder / "export.json", "--key", release.public_keys]
    assert_kept(release.read("audit.json"), passed(run(*audit, "--json")).json)

    held = passed(run(*audit, "--receipt", release.folder / "receipts/scored.json"))
    assert "it is there" in held.out + held.err


def test_altered_export_fails_its_audit(release, write):
    export = (release.folder / "export.json").read_text()
    forged = write("export.json", altered(export, b"The cup", b"Another cup"))
    assert run("board", "audit", forged, "--key", release.public_keys).code == 1
