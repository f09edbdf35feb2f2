"""Whole runs of the released OpenEvolve, with its worker processes.

Each run starts from WRONG. The model is a web server whose one reply is HONEST.
"""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import grpc
import pytest
from common import HONEST, WRONG, run
from stand_ins import failed, scored, text_of

from kernseal.adapters import Halt
from kernseal.adapters.openevolve import evaluator

RUN_SCRIPT = """
import json
import sys

import openevolve

llm = {"api_base": sys.argv[1], "api_key": "none", "models": [{"name": "stand-in"}], "retries": 0}
settings = {"llm": llm, "language": "cuda", "diff_based_evolution": False}
config = openevolve.Config.from_dict(settings)
config.database.num_islands = 1

result = openevolve.run_evolution(
    "start.cu", "evaluator.py", config, iterations=1, output_dir="out"
)
print(json.dumps(result.metrics))
"""

EVALUATION_FILE = """
from kernseal.adapters.openevolve import evaluator

evaluate = evaluator("vector_add", {arguments})
"""


class ModelHandler(BaseHTTPRequestHandler):
    """Answers a chat completion, and adds the request to its server's `prompts`."""

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        self.server.prompts.append(self.rfile.read(length).decode())

        completion = {"choices": [{"message": {"content": f"```cuda\n{HONEST}```"}}]}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(completion).encode())


@pytest.fixture
def model():
    with HTTPServer(("127.0.0.1", 0), ModelHandler) as model:
        model.prompts = []
        threading.Thread(target=model.serve_forever, kwargs={"poll_interval": 0.05}).start()

        yield model
        model.shutdown()


@pytest.fixture
def evolve(model, tmp_path, monkeypatch):
    """Runs one iteration, given the further arguments of evaluator() as Python text."""
    monkeypatch.delenv("GRPC_ENABLE_FORK_SUPPORT")
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def run_evolution(arguments):
        (tmp_path / "start.cu").write_text(WRONG)
        (tmp_path / "evaluator.py").write_text(EVALUATION_FILE.format(arguments=arguments))

        model_url = f"http://127.0.0.1:{model.server_port}"
        return run(sys.executable, "-c", RUN_SCRIPT, model_url, cwd=tmp_path, check=False)

    return run_evolution


def best_metrics(done):
    assert done.returncode == 0, done.stderr

    last_line = done.stdout.splitlines()[-1]
    return json.loads(last_line)


def measure_reply_as(measurement):
    """A GPU's `measure` that gives the initial program a speedup of 1."""
    return lambda submission: scored(1) if text_of(submission) == WRONG else measurement


@pytest.mark.usefixtures("emulating_binary", "server")
def test_model_reads_the_feedback_of_a_local_server(evolve, model):
    done = evolve("allow_untimed=True")

    assert best_metrics(done) == {"combined_score": 0.1, "correct": 1, "speedup": 0}
    assert "WRONG_ANSWER" in model.prompts[0]


def test_faster_program_wins(evolve, gpu):
    gpu.measure = measure_reply_as(scored(3.5, 0.5))

    done = evolve(f"server='{gpu.server.address}'")

    assert best_metrics(done) == {"combined_score": 2.1, "correct": 1, "speedup": 3.5}


def test_our_failure_stops_the_run(evolve, model, gpu):
    gpu.measure = measure_reply_as(failed("INTERNAL_ERROR", "broken"))

    done = evolve(f"server='{gpu.server.address}'")

    assert model.prompts
    assert done.returncode == 1
    assert "Halt: NoJudgement: INTERNAL_ERROR: broken" in done.stderr


def test_process_that_will_fork_opens_no_channel(gpu, tmp_path, monkeypatch):
    gpu.measure = lambda submission: scored(2)
    program = tmp_path / "start.cu"
    program.write_text(HONEST)
    monkeypatch.delattr(grpc, "insecure_channel")

    evaluate = evaluator("vector_add", server=gpu.server.address)
    assert evaluate(program).metrics["speedup"] == 2

    evaluate = evaluator("no_such_problem", server=gpu.server.address)
    with pytest.raises(Halt, match="ServiceError: NOT_FOUND: .*no_such_problem"):
        evaluate(program)


def test_interpreter_that_dies_stops_the_run(tmp_path, monkeypatch):
    program = tmp_path / "start.cu"
    program.write_text(HONEST)
    monkeypatch.setattr(sys, "executable", "false")
    evaluate = evaluator("vector_add", server="127.0.0.1:1")

    with pytest.raises(Halt, match="ended with code 1"):
        evaluate(program)
