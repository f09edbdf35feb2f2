"""deploy/ against real validators, and its command lines against the binary in $KERNSEAL_BUILD, or in build/.

No container runs. A folder stands for each one's file system, 127.0.0.1 for its addresses, emulation for the GPU and
SQLite for PostgreSQL.
"""

import configparser
import json
import os
import re
import select
import shlex
import shutil
import ssl
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

REPOSITORY = Path(__file__).resolve().parents[1]
DEPLOY = REPOSITORY / "deploy"
BINARY = Path(os.environ.get("KERNSEAL_BUILD", REPOSITORY / "build")).resolve() / "bin/kernseal"
PATIENCE = 120
# A stopping worker has 3 s after --drain, and a server gives its own 5 s.
STOPPING_SECONDS = 10

DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
UNIT = (DEPLOY / "kernseal.service").read_text()
CONFIGURATION = (DEPLOY / "kernseal.toml").read_text()
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
MANIFESTS = sorted((DEPLOY / "kubernetes").glob("*.yaml"))
OBJECTS = {
    (o["kind"], o["metadata"]["name"]): o
    for path in MANIFESTS
    for o in yaml.safe_load_all(path.read_text())
}
ROLES = ["server", "worker"]


def program(name):
    found = shutil.which(name, path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    return found or pytest.skip(f"{name} is not installed")


def output_of(*command, **options):
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE, check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def stage(name):
    return re.search(rf"^FROM \S+ AS {name}\n.*?(?=^FROM|\Z)", DOCKERFILE, re.M | re.S)[0]


def pod(role):
    return OBJECTS["Deployment", f"kernseal-{role}"]["spec"]["template"]["spec"]


def unit():
    parser = configparser.ConfigParser(strict=False, interpolation=None)
    parser.read_string(UNIT)
    return parser["Service"]


def option(arguments, name):
    return dict(argument.split("=", 1) for argument in arguments if "=" in argument)[name]


def port_of(arguments, name):
    return int(option(arguments, name).rpartition(":")[2])


def test_hadolint_accepts_the_dockerfile():
    output_of(program("hadolint"), "--failure-threshold=style", DEPLOY / "Dockerfile")


def test_compose_accepts_its_file_and_demands_a_password(tmp_path):
    command = [
        program("docker-compose"),
        "-f",
        shutil.copy(DEPLOY / "compose.yaml", tmp_path),
        "config",
        "--quiet",
    ]
    (tmp_path / "secrets").mkdir()
    for name in ["tls.crt", "tls.key", "worker.token"]:
        (tmp_path / "secrets" / name).touch()
    assert output_of(*command, env=os.environ | {"DATABASE_PASSWORD": "secret"}).stderr == ""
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
    periods = [
        (unit()["TimeoutStopSec"], re.search(r"^drain = (\d+)", CONFIGURATION, re.M)[1]),
        (
            COMPOSE["worker"]["stop_grace_period"].removesuffix("s"),
            option(COMPOSE["worker"]["command"], "--drain"),
        ),
        (
            pod("worker")["terminationGracePeriodSeconds"],
            option(pod("worker")["containers"][0]["args"], "--drain"),
        ),
    ]
    for grace, drain in periods:
        assert int(grace) >= int(drain) + STOPPING_SECONDS


@pytest.mark.parametrize("role", ROLES)
def test_nothing_has_privileges(role):
    user = int(re.findall(r"^USER (\d+)", stage(role), re.M)[-1])
    assert pod(role)["securityContext"]["runAsUser"] == user != 0
    assert not {"hostNetwork", "hostPID", "hostIPC"} & pod(role).keys()
    for container in pod(role)["containers"] + pod(role).get("initContainers", []):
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
        containers = [COMPOSE[role], *pod(role)["containers"], *pod(role).get("initContainers", [])]
        assert {container["image"] for container in containers} == {f"kernseal-{role}:{version}"}
    for image in [*re.findall(r"^FROM (\S+)", DOCKERFILE, re.M), COMPOSE["database"]["image"]]:
        assert re.fullmatch(r"(\w+/)?\w+(:[\w.-]+)?", image)


def test_a_worker_has_one_gpu_and_no_secret_but_its_token():
    (container,) = pod("worker")["containers"]
    assert container["resources"]["limits"]["nvidia.com/gpu"] == "1"
    assert not {"env", "envFrom"} & container.keys()
    assert [v["secret"]["secretName"] for v in pod("worker")["volumes"] if "emptyDir" not in v] == [
        "kernseal-worker"
    ]
    worker = COMPOSE["worker"]
    assert not {"environment", "env_file"} & worker.keys()
    assert worker["secrets"] == ["tls.crt", "worker.token"]
    assert not set(worker["volumes"]) & set(COMPOSE["server"]["volumes"])
    assert not set(worker["networks"]) & set(COMPOSE["database"]["networks"])


def test_a_worker_reaches_only_the_servers_and_dns():
    labels = {
        role: OBJECTS["Deployment", f"kernseal-{role}"]["spec"]["template"]["metadata"]["labels"]
        for role in ROLES
    }
    policy = OBJECTS["NetworkPolicy", "kernseal-worker"]["spec"]
    assert policy["podSelector"]["matchLabels"] == labels["worker"]
    assert policy["policyTypes"] == ["Ingress", "Egress"] and "ingress" not in policy
    reached = [
        (
            [peer["podSelector"]["matchLabels"] for peer in rule["to"]],
            {port["port"] for port in rule["ports"]},
        )
        for rule in policy["egress"]
    ]
    port = port_of(pod("server")["containers"][0]["args"], "--listen")
    assert reached == [([labels["server"]], {port}), ([{"k8s-app": "kube-dns"}], {53})]


class Host:
    """Runs command lines from deploy/ with a folder for their root."""

    def __init__(self, root, stack, environment):
        self.root = root
        self.stack = stack
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith("KERNSEAL_")
        }
        self.environment = inherited | {
            name: self.localise(value) for name, value in environment.items()
        }
        self.state = root / "var/lib/kernseal"
        self.state.mkdir(parents=True)

    def localise(self, text):
        text = re.sub(r"(?<![\w/])/(?=etc/|run/|var/)", f"{self.root}/", text)
        text = re.sub(r"((?:listen|metrics|web)(?:=| = \"))[^\"\s]+", r"\g<1>127.0.0.1:0", text)
        return re.sub(r"(device(?:=| = \"))gpu", r"\1cpu", text)

    def mount(self, folder, files):
        folder = self.root / folder.lstrip("/")
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(text)
            (folder / name).chmod(0o444)

    def run(self, *command):
        return output_of(
            *(self.localise(str(word)) for word in command), env=self.environment
        ).stdout

    def start(self, arguments):
        assert not {"--listen", "--metrics", "--web"} & set(arguments), (
            "only --option=ADDRESS is moved to loopback"
        )
        command = [BINARY, *map(self.localise, arguments)]
        self.process = self.stack.enter_context(
            subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE, text=True)
        )
        self.stack.callback(self.process.kill)

    def serve(self, arguments):
        self.start(arguments)
        assert select.select([self.process.stdout], [], [], PATIENCE)[0], "the server did not start"
        self.address = self.process.stdout.readline().removeprefix("listening on ").strip()
        assert self.address.startswith("127.0.0.1:")
        self.metrics = self.process.stdout.readline().split()[-1].removesuffix("/metrics")

    def get(self, path, certificate, token=None):
        handlers = [
            urllib.request.ProxyHandler({}),
            urllib.request.HTTPSHandler(context=ssl.create_default_context(cadata=certificate)),
        ]
        request = urllib.request.Request(
            self.metrics + path, headers={"Authorization": f"Bearer {token}"} if token else {}
        )
        with urllib.request.build_opener(*handlers).open(request, timeout=PATIENCE) as response:
            return response.read().decode()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    """Made by the manual's own command."""
    folder = tmp_path_factory.mktemp("tls")
    command = re.search(
        r"^openssl req .*?[^\\]$", (REPOSITORY / "docs/fleet.md").read_text(), re.M | re.S
    )[0]
    output_of("sh", "-c", command, cwd=folder)
    return {name: (folder / name).read_text() for name in ["tls.crt", "tls.key"]}


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def host(tmp_path, cache):
    """Makes a host, with the environment of a stage of the Dockerfile if there is one of its name."""
    with ExitStack() as stack:

        def make(name):
            words = re.search(r"^ENV (.*)", stage(name), re.M)[1].split() if name in ROLES else []
            environment = dict(word.split("=") for word in words if not word.startswith("PATH="))
            made = Host(tmp_path / name, stack, environment | {"TMPDIR": str(tmp_path)})
            (made.state / "cache").symlink_to(cache)
            return made

        yield make


def join(worker, arguments, server, certificate, token):
    worker.start(
        [
            f"--server={server.address}" if word.startswith("--server=") else word
            for word in arguments
        ]
    )
    deadline = time.monotonic() + PATIENCE
    while not re.search(
        r"^kernseal_gpu_healthy.* 1$", server.get("/metrics", certificate, token), re.M
    ):
        # Its output ends when it does.
        assert not select.select([worker.process.stdout], [], [], 0.1)[0], "the worker ended"
        assert time.monotonic() < deadline, "the worker did not join"
    worker.stop()
    server.stop()


@pytest.mark.parametrize("role", ROLES)
def test_the_command_of_an_image_runs(role):
    entry, arguments = (
        json.loads(re.search(rf"^{word} (.*)", stage(role), re.M)[1])
        for word in ["ENTRYPOINT", "CMD"]
    )
    assert entry == [BINARY.name]
    output_of(BINARY, *arguments)


def test_the_unit_serves_with_the_example_configuration(host, tls):
    machine = host("machine")
    machine.mount("/etc/kernseal", tls | {"kernseal.toml": machine.localise(CONFIGURATION)})
    arguments = shlex.split(unit()["ExecStart"])[1:]
    token = machine.run(
        BINARY, "token", "create", "monitor", "--config", option(arguments, "--config")
    ).strip()
    machine.serve(arguments)
    assert machine.get("/readyz", tls["tls.crt"]) == "serving\n"
    assert "kernseal_gpu_healthy{" in machine.get("/metrics", tls["tls.crt"], token)
    assert (machine.root / "var/lib" / unit()["StateDirectory"] / "signing-key.pem").exists()
    machine.stop()


def test_the_worker_of_compose_joins_its_server(host, tls):
    hosts = {role: host(role) for role in ROLES}
    token = hosts["server"].run(BINARY, "token", "create", "gpus", "--role", "worker").strip()
    secrets = tls | {"worker.token": token}
    for role in ROLES:
        hosts[role].mount(
            "/run/secrets", {name: secrets[name] for name in COMPOSE[role]["secrets"]}
        )
    serving, working = (COMPOSE[role]["command"] for role in ROLES)
    (alias,) = COMPOSE["server"]["networks"]["workers"]["aliases"]
    assert option(working, "--server") == f"{alias}:{port_of(serving, '--listen')}"
    hosts["server"].serve(serving)
    join(hosts["worker"], working, hosts["server"], tls["tls.crt"], token)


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
    for machine, spec in [(server, pod("server")), (worker, pod("worker"))]:
        files = {
            v["name"]: secrets[v["secret"]["secretName"]] if "secret" in v else {}
            for v in spec["volumes"]
        }
        for container in spec.get("initContainers", []) + spec["containers"]:
            for mount in container["volumeMounts"]:
                machine.mount(mount["mountPath"], files[mount["name"]])
    for container in pod("server")["initContainers"]:
        server.run(*container["command"])
    serving, working = (pod(role)["containers"][0] for role in ROLES)
    server.serve(serving["args"])

    asking = [
        "--server",
        server.address,
        "--ca",
        "/run/worker/ca.crt",
        "--token-file",
        "/run/worker/token",
    ]
    assert worker.run(BINARY, "key", "--all", *asking) == operator.run(
        BINARY, "key", "--all", "--state", operator.state
    )
    ports = {port["name"]: port["containerPort"] for port in serving["ports"]}
    for probe in (
        serving[f"{kind}Probe"]["httpGet"] for kind in ["startup", "liveness", "readiness"]
    ):
        assert ports[probe["port"]] == port_of(serving["args"], "--metrics")
        assert server.metrics.startswith(probe["scheme"].lower() + "://")
        server.get(probe["path"], tls["tls.crt"])
    (offered,) = OBJECTS["Service", "kernseal"]["spec"]["ports"]
    assert ports[offered["targetPort"]] == port_of(serving["args"], "--listen")
    assert option(working["args"], "--server") == f"kernseal:{offered['port']}"
    join(worker, working["args"], server, tls["tls.crt"], token)
