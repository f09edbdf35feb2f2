"""The configuration file."""

import pytest
from harness import EXIT_USAGE, Worker, create_token, expect, refused, run

SETTINGS = """
    state = "state"
    device = "cpu"
    no_workers = true
    require-tokens = true
    max_queued_each = 1
    rate = 50.5
    tls_cert = "certificate.pem"
    tls_key = "key.pem"
    ca = "certificate.pem"
    token_file = "token"
"""


def test_one_file_serves_the_server_its_worker_and_the_commands(
    serve, new_state, certify, write, tmp_path
):
    ca, tls = certify()
    tls_key = tls[3]
    write("etc/certificate.pem", ca.read_text())
    write("etc/key.pem", tls_key.read_text())
    config = ["--config", write("etc/kernseal.toml", SETTINGS)]
    write("etc/token", create_token("rack", "worker", *config))
    token = create_token("team_a", "submitter", *config)

    server = serve(*config, "--max-queued-each", "2", state=tmp_path / "etc/state", ca=ca)
    with refused("UNAUTHENTICATED"):
        server.submit()

    # The limit on the command line overrides that of the file.
    team_a = server.using(token)
    ids = [team_a.submit(""), team_a.submit("")]
    with refused("RESOURCE_EXHAUSTED", "you have 2"):
        team_a.submit("")

    key = run("key", *config).out
    assert run("key", "--state", server.state).out == key
    assert team_a.call("GetPublicKey").pem == key

    worker = Worker(server.address, new_state(), tmp_path / "log", *config)
    try:
        expect("INVALID_PLAN", team_a.finished(ids[-1]))
    finally:
        worker.kill()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max_queud = 1", "max-queued"),
        ("rate = ", "kernseal.toml:1"),
        ('rate = "fast"', "rate"),
        ("rate = -1", "rate"),
        ("lease = 0", "lease"),
        ("lease = [1, 2]", "lease"),
        ('log = "xml"', "log"),
        ('require_tokens = "perhaps"', "require"),
        ("[tls]\ncert = 'a'", "tls"),
        ('metrics = "0.0.0.0:0"', "needs TLS"),
    ],
)
def test_mistake_is_explained(write, tmp_path, text, cause):
    config = write("kernseal.toml", text)
    state = tmp_path / "state"
    options = ["--device", "cpu", "--no-workers", "--listen", "127.0.0.1:0", "--state", state]

    result = run("serve", "--config", config, *options, without_call="bind")

    assert (result.code, result.out) == (EXIT_USAGE, "")
    assert cause in result.err


def test_tilde_is_the_home_folder(write, tmp_path):
    config = write("etc/kernseal.toml", 'state = "~/state"')

    assert run("key", "--config", config, env={"HOME": str(tmp_path)}).code == 0
    assert (tmp_path / "state/signing-key.pem").exists()
