"""deploy/ against real validators, and its command lines against the binary.

No container runs: deploy_host.py says what stands for one.
"""

import configparser
import json
import os
import re
import shlex
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml
from deploy_host import BINARY, REPOSITORY, Host, join, output_of

DEPLOY = REPOSITORY / "deploy"
# A stopping worker has 3 s after --drain, and a server gives its own 5 s.
STOPPING_SECONDS = 10

DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
UNIT = (DEPLOY / "kernseal.service").read_text()
CONFIGURATION = (DEPLOY / "kernseal.toml").read_text()
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
MANIFESTS = sorted((DEPLOY / "kubernetes").glob("*.yaml"))
# Every Kubernetes object, by kind and name.
OBJECTS = {
    (document["kind"], document["metadata"]["name"]): document
    for path in MANIFESTS
    for document in yaml.safe_load_all(path.read_text())
}
ROLES = ["server", "worker"]


def program(name):
    """Its path, beside this Python or in $PATH. If there is none, the test is skipped."""
    found = shutil.which(name, path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    if not found:
        pytest.skip(f"{name} is not installed")
    return found


def stage(name):
    """The text of one stage of the Dockerfile."""
    return re.search(rf"^FROM \S+ AS {name}\n.*?(?=^FROM|\Z)", DOCKERFILE, re.M | re.S)[0]


def instruction(stage_name, word):
    """What follows the first instruction of this kind in a stage."""
    return re.search(rf"^{word} (.*)", stage(stage_name), re.M)[1]


def pod_template(role):
    return OBJECTS["Deployment", f"kernseal-{role}"]["spec"]["template"]


def pod(role):
    return pod_template(role)["spec"]


def containers(role):
    """All those of a pod, in the order in which they start."""
    return pod(role).get("initContainers", []) + pod(role)["containers"]


def unit():
    """The settings under [Service] in the systemd unit."""
    parser = configparser.ConfigParser(strict=False, interpolation=None)
    parser.read_string(UNIT)
    return parser["Service"]


def option(arguments, name):
    """The value of an option that is written NAME=VALUE."""
    values = dict(argument.split("=", 1) for argument in arguments if "=" in argument)
    return values[name]


def port_of(arguments, name):
    return int(option(arguments, name).rpartition(":")[2])


def test_hadolint_accepts_the_dockerfile():
    output_of(program("hadolint"), "--failure-threshold=style", DEPLOY / "Dockerfile")


def test_compose_accepts_its_file_and_demands_a_password(tmp_path):
    file = shutil.copy(DEPLOY / "compose.yaml", tmp_path)
    command = [program("docker-compose"), "-f", file, "config", "--quiet"]
    (tmp_path / "secrets").mkdir()
    for name in ["tls.crt", "tls.key", "worker.token"]:
        (tmp_path / "secrets" / name).touch()

    done = output_of(*command, env=os.environ | {"DATABASE_PASSWORD": "secret"})
    assert done.stderr == ""

    with pytest.raises(AssertionError, match="DATABASE_PASSWORD"):
        output_of(*command, env=os.environ | {"DATABASE_PASSWORD": ""})


def test_systemd_accepts_the_unit(tmp_path):
    path = tmp_path / "kernseal.service"
    path.write_text(UNIT.replace("/opt/kernseal/bin/kernseal", str(BINARY)))

    # An unknown setting is only a warning.
    assert path.name not in output_of(program("systemd-analyze"), "verify", path).stderr
    output_of(program("systemd-analyze"), "security", "--offline=true", "--threshold=45", path)


def test_the_manifests_fit_the_schemas_of_kubernetes():
    done = output_of(program("kubernetes-validate"), "--strict", *MANIFESTS)
    # It passes over a kind that it does not know.
    assert (done.stdout + done.stderr).count(" passed for resource ") == len(OBJECTS)


def test_the_unit_leaves_the_sandbox_and_the_gpu_working():
    settings = unit()
    for name in [
        "PrivateDevices",
        "ProtectClock",
        "ProcSubset",
        "RestrictNamespaces",
        "ProtectKernelTunables",
    ]:
        assert name not in settings

    calls = {
        "@mount",
        "seccomp",
        "landlock_create_ruleset",
        "landlock_add_rule",
        "landlock_restrict_self",
    }
    assert calls <= set(settings["SystemCallFilter"].split())
    assert settings["KillMode"] == "mixed"


def test_grace_periods_outlast_draining():
    def assert_outlasts(grace, drain):
        assert int(grace) >= int(drain) + STOPPING_SECONDS

    drain = re.search(r"^drain = (\d+)", CONFIGURATION, re.M)[1]
    assert_outlasts(unit()["TimeoutStopSec"], drain)

    drain = option(COMPOSE["worker"]["command"], "--drain")
    assert_outlasts(COMPOSE["worker"]["stop_grace_period"].removesuffix("s"), drain)

    drain = option(pod("worker")["containers"][0]["args"], "--drain")
    assert_outlasts(pod("worker")["terminationGracePeriodSeconds"], drain)


@pytest.mark.parametrize("role", ROLES)
def test_nothing_has_privileges(role):
    user = int(re.findall(r"^USER (\d+)", stage(role), re.M)[-1])
    assert pod(role)["securityContext"]["runAsUser"] == user != 0
    assert not {"hostNetwork", "hostPID", "hostIPC"} & pod(role).keys()

    for container in containers(role):
        assert container["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }

    assert COMPOSE[role]["cap_drop"] == ["ALL"]
    assert not {"privileged", "user", "cap_add"} & COMPOSE[role].keys()


def test_images_have_the_version_of_the_binary_and_no_registry():
    version = output_of(BINARY, "--version").stdout.split()[-1]
    for role in ROLES:
        images = {container["image"] for container in [COMPOSE[role], *containers(role)]}
        assert images == {f"kernseal-{role}:{version}"}

    base_images = re.findall(r"^FROM (\S+)", DOCKERFILE, re.M)
    for image in [*base_images, COMPOSE["database"]["image"]]:
        assert re.fullmatch(r"(\w+/)?\w+(:[\w.-]+)?", image)


def test_a_worker_has_one_gpu_and_no_secret_but_its_token():
    (container,) = pod("worker")["containers"]
    assert container["resources"]["limits"]["nvidia.com/gpu"] == "1"
    assert not {"env", "envFrom"} & container.keys()

    filled = [volume for volume in pod("worker")["volumes"] if "emptyDir" not in volume]
    assert [volume["secret"]["secretName"] for volume in filled] == ["kernseal-worker"]

    worker = COMPOSE["worker"]
    assert not {"environment", "env_file"} & worker.keys()
    assert worker["secrets"] == ["tls.crt", "worker.token"]
    assert not set(worker["volumes"]) & set(COMPOSE["server"]["volumes"])
    assert not set(worker["networks"]) & set(COMPOSE["database"]["networks"])


def test_a_workers_probes_go_to_the_port_that_it_serves_them_on():
    (container,) = pod("worker")["containers"]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}

    for kind, path in [("liveness", "/livez"), ("readiness", "/readyz")]:
        probe = container[f"{kind}Probe"]["httpGet"]
        assert (ports[probe["port"]], probe["path"]) == (
            port_of(container["args"], "--probes"),
            path,
        )


def test_a_worker_reaches_only_the_servers_and_dns():
    labels = {role: pod_template(role)["metadata"]["labels"] for role in ROLES}
    policy = OBJECTS["NetworkPolicy", "kernseal-worker"]["spec"]
    assert policy["podSelector"]["matchLabels"] == labels["worker"]
    assert policy["policyTypes"] == ["Ingress", "Egress"]
    assert "ingress" not in policy

    reached = []
    for rule in policy["egress"]:
        peers = [peer["podSelector"]["matchLabels"] for peer in rule["to"]]
        ports = {port["port"] for port in rule["ports"]}
        reached.append((peers, ports))

    server_port = port_of(pod("server")["containers"][0]["args"], "--listen")
    servers = ([labels["server"]], {server_port})
    dns = ([{"k8s-app": "kube-dns"}], {53})
    assert reached == [servers, dns]


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    """A certificate and its key, by file name. They are made by the manual's own command."""
    manual = (REPOSITORY / "docs/fleet.md").read_text()
    command = re.search(r"^openssl req .*?[^\\]$", manual, re.M | re.S)[0]

    folder = tmp_path_factory.mktemp("tls")
    output_of("sh", "-c", command, cwd=folder)
    return {name: (folder / name).read_text() for name in ["tls.crt", "tls.key"]}


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """The compiled code that all hosts share."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def host(tmp_path, cache):
    """Makes a host. One that is named for a role has the environment of that role's image."""
    with ExitStack() as stack:

        def make(name):
            words = instruction(name, "ENV").split() if name in ROLES else []
            environment = dict(word.split("=") for word in words if not word.startswith("PATH="))
            environment["TMPDIR"] = str(tmp_path)

            made = Host(tmp_path / name, stack, environment)
            (made.state / "cache").symlink_to(cache)
            return made

        yield make


@pytest.mark.parametrize("role", ROLES)
def test_the_command_of_an_image_runs(role):
    entry = json.loads(instruction(role, "ENTRYPOINT"))
    arguments = json.loads(instruction(role, "CMD"))

    assert entry == [BINARY.name]
    output_of(BINARY, *arguments)


def test_the_unit_serves_with_the_example_configuration(host, tls):
    machine = host("machine")
    machine.mount("/etc/kernseal", tls | {"kernseal.toml": machine.localise(CONFIGURATION)})
    arguments = shlex.split(unit()["ExecStart"])[1:]
    config = option(arguments, "--config")
    token = machine.run(BINARY, "token", "create", "monitor", "--config", config).strip()

    machine.serve(arguments)

    assert machine.get("/readyz", tls["tls.crt"]) == "serving\n"
    assert "kernseal_gpu_healthy{" in machine.get("/metrics", tls["tls.crt"], token)
    assert (machine.root / "var/lib" / unit()["StateDirectory"] / "signing-key.pem").exists()
    machine.stop()


def test_the_worker_of_compose_joins_its_server(host, tls):
    server, worker = host("server"), host("worker")
    token = server.run(BINARY, "token", "create", "gpus", "--role", "worker").strip()
    secrets = tls | {"worker.token": token}
    for role, machine in [("server", server), ("worker", worker)]:
        files = {name: secrets[name] for name in COMPOSE[role]["secrets"]}
        machine.mount("/run/secrets", files)

    serving = COMPOSE["server"]["command"]
    working = COMPOSE["worker"]["command"]
    (alias,) = COMPOSE["server"]["networks"]["workers"]["aliases"]
    assert option(working, "--server") == f"{alias}:{port_of(serving, '--listen')}"

    server.serve(serving)
    join(worker, working, server, tls["tls.crt"], token)


def mount_volumes(machine, role, secrets):
    """Mounts all that the pod's containers do. `secrets` has the files of each secret, by name."""
    files = {}
    for volume in pod(role)["volumes"]:
        if "secret" in volume:
            files[volume["name"]] = secrets[volume["secret"]["secretName"]]
        else:
            files[volume["name"]] = {}

    for container in containers(role):
        for mount in container["volumeMounts"]:
            machine.mount(mount["mountPath"], files[mount["name"]])


def test_the_pods_share_a_key_answer_their_probes_and_join(host, tls):
    operator, server, worker = host("operator"), host("server"), host("worker")
    operator.run(BINARY, "key", "--state", operator.state)
    operator.run(BINARY, "key", "--state", operator.state, "--rotate")
    token = server.run(BINARY, "token", "create", "gpus", "--role", "worker").strip()

    secrets = {
        "kernseal-keys": {path.name: path.read_text() for path in operator.state.glob("*.pem")},
        "kernseal-tls": tls,
        "kernseal-worker": {"ca.crt": tls["tls.crt"], "token": token},
    }
    mount_volumes(server, "server", secrets)
    mount_volumes(worker, "worker", secrets)

    serving = pod("server")["containers"][0]
    working = pod("worker")["containers"][0]
    for container in pod("server")["initContainers"]:
        server.run(*container["command"])
    server.serve(serving["args"])

    credentials = ["--ca", "/run/worker/ca.crt", "--token-file", "/run/worker/token"]
    served_keys = worker.run(BINARY, "key", "--all", "--server", server.address, *credentials)
    assert served_keys == operator.run(BINARY, "key", "--all", "--state", operator.state)

    ports = {port["name"]: port["containerPort"] for port in serving["ports"]}
    for kind in ["startup", "liveness", "readiness"]:
        probe = serving[f"{kind}Probe"]["httpGet"]
        assert ports[probe["port"]] == port_of(serving["args"], "--metrics")
        assert server.metrics.startswith(probe["scheme"].lower() + "://")
        server.get(probe["path"], tls["tls.crt"])

    (offered,) = OBJECTS["Service", "kernseal"]["spec"]["ports"]
    assert ports[offered["targetPort"]] == port_of(serving["args"], "--listen")
    assert option(working["args"], "--server") == f"kernseal:{offered['port']}"
    join(worker, working["args"], server, tls["tls.crt"], token)
