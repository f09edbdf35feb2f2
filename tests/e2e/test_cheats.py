"""Every pack's cheats and honest solutions get the outcomes that they declare."""

from harness import PYTHON, REPOSITORY, run


def test_every_cheat_gets_its_outcome(local):
    options = ["--problems", REPOSITORY / "tests/packs", "--python", PYTHON, *local]
    result = run("doctor", "--cheats", "--json", *options, timeout=1800)
    files = result.json["files"]
    assert [
        f"{row['problem']}/{row['file']}: {row['surprise']}"
        for row in files
        if row["result"] == "FAIL"
    ] == []
    assert sum(row["file"].startswith("cheats/") and row["result"] == "ok" for row in files) >= 50
    assert "left out" not in result.err
    assert result.code == 0
