"""A release's command lines, configuration file and plans still work, and exit as they did."""

import re
import shutil
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import command_line
import pytest
from harness import HONEST, create_token, refused, run
from stand_in import StandIn, interval

EXIT_CODES = {
    "SCORED": 0,
    "CHECKED": 0,
    "COMPILE_ERROR": 1,
    "INVALID_PLAN": 1,
    "FORBIDDEN": 1,
    "WRONG_ANSWER": 1,
    "MEMORY_FAULT": 1,
    "RUNTIME_ERROR": 1,
    "TIME_LIMIT": 1,
    "TIMING_VIOLATION": 1,
    "INCONCLUSIVE": 3,
    "UNSUPPORTED": 3,
    "INTERNAL_ERROR": 3,
}

# Each only lets through a command that the release refused. docs/compatibility.md lists them.
LIFTED = {"kernseal board create: --margin: default was 1, and is None"}


def argument_breaks(old, new):
    """Yields each way in which a use of the old option or positional could now fail."""
    for fact in ("takes_value", "default"):
        if fact in old and old[fact] != new.get(fact):
            yield f"{fact} was {old[fact]}, and is {new.get(fact)}"

    if old.get("repeats") and not new.get("repeats"):
        yield "it no longer repeats"
    for fact in ("takes_value", "required"):
        if new.get(fact) and not old.get(fact):
            yield f"{fact} is new"

    if "choices" in new and not ("choices" in old and set(old["choices"]) <= set(new["choices"])):
        yield f"it allows only {new['choices']}"
    for variable in set(old.get("variables", [])) - set(new.get("variables", [])):
        yield f"it no longer reads ${variable}"
    for other in set(new.get("needs", [])) - set(old.get("needs", [])):
        yield f"it now needs {other}"


def arguments_of(command):
    """Positionals go by their places, since a caller never writes their names."""
    places = enumerate(command["positionals"], 1)
    return {f"positional {place}": facts for place, facts in places} | command["options"]


def command_breaks(old_command, new_command):
    old, new = arguments_of(old_command), arguments_of(new_command)

    for name in old.keys() - new.keys():
        yield f"{name} is gone"
    for name in new.keys() - old.keys():
        if new[name].get("required"):
            yield f"{name} is new and required"

    for name in old.keys() & new.keys():
        for cause in argument_breaks(old[name], new[name]):
            yield f"{name}: {cause}"

        now_excluded = set(new[name].get("excludes", [])) - set(old[name].get("excludes", []))
        for other in now_excluded & old.keys():
            yield f"{name} now excludes {other}"


def test_commands_and_their_arguments_are_kept(release):
    released = release.read("command_line.json")
    present = command_line.describe()

    breaks = [f"{name} is gone" for name in released.keys() - present.keys()]
    for name in released.keys() & present.keys():
        breaks += [f"{name}: {cause}" for cause in command_breaks(released[name], present[name])]
    assert set(breaks) <= LIFTED, "\n".join(sorted(breaks))


@pytest.fixture
def exit_code(serve):
    """Runs a command whose job ends with these fields of a verdict, and gives its exit code."""
    server = serve("--no-workers", "--device", "gpu")
    gpu = StandIn(server)

    def exit_code(*command, **verdict):
        with ThreadPoolExecutor(1) as pool:
            result = pool.submit(server.run, *command)
            gpu.finish(gpu.lease(), **verdict)
            return result.result().code

    return exit_code


def test_exit_code_of_each_outcome(exit_code, write):
    command = ["eval", "vector_add", write("add.cu", HONEST)]
    assert {outcome: exit_code(*command, outcome=outcome) for outcome in EXIT_CODES} == EXIT_CODES


def test_exit_codes_of_a_limit_on_slowness(exit_code, write):
    source = write("add.cu", HONEST)
    command = ["compare", "vector_add", source, source, "--fail-if-slower", 5]

    assert exit_code(*command, outcome="SCORED", speedup=interval(0.99)) == 0
    assert exit_code(*command, outcome="SCORED", speedup=interval(0.5)) == 1
    assert exit_code(*command, outcome="CHECKED") == 3


def test_mistakes_exit_with_2(local, write, tmp_path):
    source = write("add.cu", HONEST)

    assert run("no-such-command").code == 2
    assert run("eval", "vector_add", source, "--no-such-option", *local).code == 2
    assert run("eval", "vector_add", tmp_path / "missing.cu", *local).code == 2
    assert run("eval", "no_such_problem", source, *local).code == 2


def test_lack_of_a_judge_exits_with_3(local, write, tmp_path):
    source = write("add.cu", HONEST)
    assert run("eval", "vector_add", source, "--device", "gpu").code == 3

    assert run("problem", "new", tmp_path / "packs/not_admitted").code == 0
    assert run("eval", "not_admitted", source, "--problems", tmp_path / "packs", *local).code == 3

    # It holds a port, and does not listen.
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        assert run("problems", "--server", f"127.0.0.1:{silent.getsockname()[1]}").code == 3


@pytest.mark.parametrize("separator", ["-", "_"])
def test_configuration_file_with_every_key(release, serve, certify, write, tmp_path, separator):
    text = (release.folder / "kernseal.toml").read_text()
    respelt = re.sub(r"(?m)^[\w-]+", lambda key: key[0].replace("-", separator), text)
    config = ["--config", write("kernseal.toml", respelt)]

    certificate, tls_options = certify()
    shutil.copy(certificate, tmp_path / "certificate.pem")
    shutil.copy(tls_options[3], tmp_path / "key.pem")
    shutil.copytree(release.packs / "mixture", tmp_path / "packs/mixture")
    (tmp_path / "headers").mkdir()
    (tmp_path / "python").symlink_to(sys.executable)

    token = create_token("team-a", "submitter", *config)
    server = serve(*config, state=tmp_path / "state", ca=certificate)
    assert (tmp_path / "state/store.sqlite").exists()

    with refused("UNAUTHENTICATED"):
        server.submit(problem="mixture")
    server.using(token).submit(problem="mixture")
    with refused("RESOURCE_EXHAUSTED"):
        server.using(token).submit(problem="mixture")


def test_plan_with_the_whole_syntax(release, local):
    plan = release.folder / "plan.cu"
    result = run("eval", "axpy_in_place", plan, "--problems", release.packs, "--json", *local)
    assert result.json["outcome"] == "CHECKED", result.json["feedback"]
