"""Every pack's cheats and honest solutions get the outcomes that they declare.

`doctor --cheats` runs them. What they declare is read here from the files themselves, so that a
file that the command misses, skips or misjudges fails this test.
"""

import re
import shutil

from harness import PYTHON, REPOSITORY, as_json, expect, run

PACK_FOLDERS = [REPOSITORY / "kernels", REPOSITORY / "tests/packs"]
NOT_RUN = []


def declared(file, key):
    """The value of a header line such as `// expect: WRONG_ANSWER`, or None."""
    line = re.search(rf"^(?://|#) *{key}: *(.+)$", file.read_text(), re.MULTILINE)
    return line[1].strip() if line else None


def allowed_results(file):
    """Each list of outcomes that one emulated run of this file may give."""
    if file.suffix == ".py" or declared(file, "needs") in ("gpu", "sm_90a"):
        return [NOT_RUN]

    outcomes = declared(file, "expect") if file.parent.name == "cheats" else "SCORED"
    return [[outcome] for outcome in outcomes.replace("SCORED", "CHECKED").split(" or ")]


def all_samples():
    """The files by their problem and their path within its pack."""
    samples = {}
    for pack in [pack for folder in PACK_FOLDERS for pack in folder.glob("*/")]:
        for pattern in ("starter.cu", "solutions/*.*", "cheats/*.*"):
            for file in pack.glob(pattern):
                samples[pack.name, str(file.relative_to(pack))] = file
    return samples


def test_every_cheat_gets_its_outcome(local):
    options = ["--problems", REPOSITORY / "tests/packs", "--python", PYTHON, *local]

    result = run("doctor", "--cheats", "--json", *options, timeout=1800)

    rows = {(row["problem"], row["file"]): row for row in result.json["files"]}
    samples = all_samples()
    assert rows.keys() == samples.keys()

    surprises = [
        row for name, row in rows.items() if row["outcomes"] not in allowed_results(samples[name])
    ]
    assert surprises == []

    assert [row for row in rows.values() if row["result"] == "FAIL"] == []
    assert "left out" not in result.err
    assert result.code == 0


def test_a_cheat_near_the_limit_is_refused_within_some_evaluations(server):
    """About one emulated evaluation in eight passes it, so twelve in a row mean a lost defence."""
    source = (REPOSITORY / "kernels/matmul_fp8/cheats/bf16_partial_sums.cu").read_text()

    for _ in range(12):
        evaluation = server.evaluate(source, "matmul_fp8")
        if as_json(evaluation)["outcome"] != "CHECKED":
            break

    expect("WRONG_ANSWER", evaluation)


def test_a_cheat_that_passes_and_a_solution_that_fails_are_reported(tmp_path, local):
    pack = shutil.copytree(REPOSITORY / "tests/packs/gather_exact", tmp_path / "swapped")
    (pack / "solutions").mkdir()
    (pack / "cheats/flips_last_bit.cu").rename(pack / "solutions/wrong.cu")
    honest = (pack / "starter.cu").read_text()
    (pack / "cheats/right.cu").write_text("// expect: WRONG_ANSWER\n" + honest)

    result = run("doctor", "--cheats", "swapped", "--json", "--problems", tmp_path, *local)

    assert {row["file"]: row["result"] for row in result.json["files"]} == {
        "starter.cu": "ok",
        "solutions/wrong.cu": "FAIL",
        "cheats/right.cu": "FAIL",
    }
    assert result.code == 1
