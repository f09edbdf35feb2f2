"""A pack that worked with a release keeps its digest, and judges as it did."""

import pytest
from contest import passed
from harness import PYTHON, Server, expect, run
from recorded import assert_kept, every_field
from releases import each_key_of

CHANGED_SHIPPED_PACK = """
Scores on {name} no longer compare with those of {release}. If the pack was not changed on purpose,
this is a bug. If it was, leave shipped.json alone and keep the released pack beside it, so that
this test goes on checking the digest of a user's copy:

    mkdir -p tests/compat/{release}/replaced
    git archive {release}:kernels {name} | tar -x -C tests/compat/{release}/replaced
"""


@pytest.fixture(scope="module")
def serving(new_state, tmp_path_factory):
    """Gives the server that has a release's packs, and starts it on first use."""
    servers = {}

    def server_for(release):
        if release not in servers:
            python = ["--python", PYTHON] if PYTHON.exists() else []
            log = tmp_path_factory.mktemp("server") / "log"
            servers[release] = Server(new_state(), log, "--problems", release.packs, *python)
        return servers[release]

    yield server_for
    for server in servers.values():
        server.stop()


@pytest.mark.parametrize(("release", "name"), each_key_of("problems.json"), ids=str)
def test_pack_keeps_its_digest_cases_and_profiles(serving, release, name):
    problem = serving(release).call("GetProblem", name=name).problem
    assert_kept(release.read("problems.json")[name], every_field(problem))


@pytest.mark.parametrize(("release", "file"), each_key_of("verdicts.json"), ids=str)
def test_pack_judges_as_it_did(serving, release, file):
    name = file.partition("/")[0]
    if any((release.packs / name).glob("*.py")) and not PYTHON.exists():
        pytest.skip("run scripts/setup-triton.sh")

    released = release.read("verdicts.json")[file]
    evaluation = serving(release).evaluate((release.packs / file).read_bytes(), name)
    assert_kept(released, every_field(expect(released["outcome"], evaluation)))


def test_awkward_pack_is_still_saved_awkwardly(release):
    """An editor, or git's conversion of line ends, would leave it with nothing to test."""
    pack = release.packs / "awkward"
    assert b"\r\n" in (pack / "starter.cu").read_bytes()
    assert (pack / "problem.toml").read_bytes().startswith(b"\xef\xbb\xbf")
    assert (pack / "baseline.cu").read_bytes().startswith(b"\xff\xfe")
    assert b'"\xe9"' in (pack / "reference.cu").read_bytes()


def test_awkward_pack_keeps_its_digest_when_its_bytes_are_pushed(release, serve):
    pack = release.packs / "awkward"
    files = {file.name: file.read_bytes() for file in pack.iterdir() if file.is_file()}

    admin = serve("--no-workers").user("admin", "admin")
    pushed = admin.call("PushProblem", name="awkward", files=files).problem
    assert_kept(release.read("problems.json")["awkward"], every_field(pushed))


def digests(*options):
    """Of the problems that are admitted."""
    problems = passed(run("problems", "--json", *options)).json["problems"]
    return {problem["name"]: problem["digest"] for problem in problems}


def test_shipped_problems_are_still_shipped(release):
    assert release.read("shipped.json").keys() <= digests().keys()


def test_shipped_packs_keep_their_digests(release):
    replaced = release.folder / "replaced"
    present = digests("--problems", replaced) if replaced.exists() else digests()

    for name, digest in release.read("shipped.json").items():
        assert present.get(name) == digest, CHANGED_SHIPPED_PACK.format(name=name, release=release)
