"""--effort, as far as emulation shows it. tests/unit has the pairs."""

from harness import HONEST, statement_of


def test_effort_is_signed_and_thorough_stresses_twenty_times_as_often(server, write, tmp_path):
    source = write("add.cu", HONEST)
    receipt = tmp_path / "receipt.json"

    def signed(*options):
        assert server.run("eval", "vector_add", source, "--receipt", receipt, *options).code == 0
        verdict = statement_of(receipt.read_text())["predicate"]
        return verdict["effort"], verdict["cases"][0]["stress_launches"]

    effort, launches = signed()

    assert effort == "EFFORT_STANDARD"
    assert launches > 0
    assert signed("--effort", "quick") == ("EFFORT_QUICK", launches)
    assert signed("--effort", "thorough") == ("EFFORT_THOROUGH", 20 * launches)


def test_an_unknown_effort_is_refused(server, write):
    result = server.run("eval", "vector_add", write("add.cu", HONEST), "--effort", "some")

    assert result.code == 2
    assert "thorough" in result.err
