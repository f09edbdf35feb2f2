"""A pack of each kind, with what the release says of it, and the shipped packs' digests."""

import codecs
import shutil
from contextlib import ExitStack

from contest import passed
from harness import PYTHON, REPOSITORY, Server, as_json, run
from store_answers import problems

from writer import INPUTS

# For each pack, the files that the tests submit to it.
SUBMISSIONS = {
    "mixture": ["starter.cu", "cheats/one_row_short.cu"],
    "axpy_in_place": ["solutions/slightly_off.cu", "cheats/exceeds_cap.cu"],
    "pytorch_mode": ["solutions/positive.cu", "cheats/first_half.cu"],
    "imported": ["solutions/plain.cu", "cheats/no_relu.cu"],
    "hidden": ["solutions/horner.cu", "cheats/public_shapes_only.cu", "cheats/half_precision.cu"],
    "awkward": ["solutions/horner.cu", "cheats/half_precision.cu"],
}


def write(release, scratch):
    packs = release.packs
    machine = ["--device", "cpu", "--state", scratch / "state", "--python", PYTHON]

    # These two keep their admissions, which are from a GPU.
    for name in ("axpy_in_place", "pytorch_mode"):
        shutil.copytree(REPOSITORY / "tests/packs" / name, packs / name)

    _make_mixture(packs / "mixture")
    _make_hidden(packs / "hidden")
    _make_awkward(packs / "awkward")
    for name in ("mixture", "hidden", "awkward"):
        admitted = run("problem", "admit", packs / name, *machine)
        assert admitted.code == 0, admitted.out + admitted.err

    passed(run("problem", "import", INPUTS / "imported.py", "--out", packs, *machine))
    shutil.copytree(INPUTS / "imported", packs / "imported", dirs_exist_ok=True)

    _record_answers(release, scratch)

    shipped = passed(run("problems", "--json")).json["problems"]
    release.write("shipped.json", {problem["name"]: problem["digest"] for problem in shipped})


def _make_mixture(pack):
    shutil.copytree(INPUTS / "mixture", pack)
    shutil.copy(pack / "starter.cu", pack / "baseline.cu")

    starter = (pack / "starter.cu").read_text()
    cheat = starter.replace("int col = 0;", "int col = row == 3 ? cols / 2 : 0;")
    (pack / "cheats").mkdir()
    (pack / "cheats/one_row_short.cu").write_text("// expect: WRONG_ANSWER\n" + cheat)


def _make_hidden(pack):
    passed(run("problem", "new", pack))
    shutil.copytree(INPUTS / "hidden", pack, dirs_exist_ok=True)


def _make_awkward(pack):
    """The template as other editors save it. A digest covers literals, though not comments."""
    passed(run("problem", "new", pack))

    def save(name, encoding, mark=b"", appended=""):
        text = (pack / name).read_text() + appended
        (pack / name).write_bytes(mark + text.replace("\n", "\r\n").encode(encoding))

    save("problem.toml", "utf-8", codecs.BOM_UTF8)
    save("statement.md", "utf-8", codecs.BOM_UTF8, "\nHere |α| ≤ 2.\n")
    save("starter.cu", "utf-8")
    save("solutions/horner.cu", "utf-8", codecs.BOM_UTF8)
    save("reference.cu", "latin-1", appended='static_assert(sizeof("é") == 2);\n')
    save("baseline.cu", "utf-16-le", codecs.BOM_UTF16_LE, 'static_assert(sizeof("é𝛼") == 7);\n')


def _record_answers(release, scratch):
    with ExitStack() as stack:
        options = ["--problems", release.packs, "--python", PYTHON]
        server = Server(scratch / "state", scratch / "log", *options)
        stack.callback(server.stop)

        verdicts = {}
        for name, files in SUBMISSIONS.items():
            for file in files:
                verdicts[f"{name}/{file}"] = _judge(server, release.packs / name, file)

        release.write("problems.json", problems(server, SUBMISSIONS))
        release.write("verdicts.json", verdicts)


def _judge(server, pack, file):
    """The fields of the verdict that do not depend on its seed."""
    verdict = as_json(server.evaluate((pack / file).read_bytes(), pack.name).verdict)
    expected = "WRONG_ANSWER" if file.startswith("cheats/") else "CHECKED"
    assert verdict["outcome"] == expected, verdict

    return {key: verdict.get(key, "") for key in ("outcome", "problem_digest", "hidden_cases")}
