"""Whole runs of the released OpenEvolve, with its worker processes. The model is a web server with one reply."""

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

SCRIPT = """
import json, sys, openevolve
llm = {"api_base": sys.argv[1], "api_key": "none", "models": [{"name": "stand-in"}], "retries": 0}
config = openevolve.Config.from_dict({"llm": llm, "language": "cuda", "diff_based_evolution": False})
config.database.num_islands = 1
result = openevolve.run_evolution("start.cu", "evaluator.py", config, iterations=1, output_dir="out")
print(json.dumps(result.metrics))
"""


@pytest.fixture
def evolve(tmp_path, monkeypatch):
    monkeypatch.delenv("GRPC_ENABLE_FORK_SUPPORT")
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            evolve.prompts.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": f"```cuda\n{HONEST}```"}}]}).encode())

    def evolve(arguments):
        (tmp_path / "start.cu").write_text(WRONG)
        text = f"from kernseal.adapters.openevolve import evaluator\nevaluate = evaluator('vector_add', {arguments})"
        (tmp_path / "evaluator.py").write_text(text)
        return run(sys.executable, "-c", SCRIPT, f"http://127.0.0.1:{model.server_port}", cwd=tmp_path, check=False)

    evolve.prompts = []
    with HTTPServer(("127.0.0.1", 0), Model) as model:
        threading.Thread(target=model.serve_forever, args=[0.05]).start()
        yield evolve
        model.shutdown()


def metrics(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.usefixtures("emulating_binary", "server")
def test_model_reads_the_feedback_of_a_local_server(evolve):
    assert metrics(evolve("allow_untimed=True")) == {"combined_score": 0.1, "correct": 1, "speedup": 0}
    assert "WRONG_ANSWER" in evolve.prompts[0]


def test_faster_program_wins(evolve, gpu):
    gpu.measure = lambda submission: scored(1) if text_of(submission) == WRONG else scored(3.5, 0.5)
    assert metrics(evolve(f"server='{gpu.server.address}'")) == {"combined_score": 2.1, "correct": 1, "speedup": 3.5}


def test_our_failure_stops_the_run(evolve, gpu):
    gpu.measure = lambda submission: scored(1) if text_of(submission) == WRONG else failed("INTERNAL_ERROR", "broken")
    done = evolve(f"server='{gpu.server.address}'")
    assert evolve.prompts
    assert done.returncode == 1
    assert "Halt: NoJudgement: INTERNAL_ERROR: broken" in done.stderr


def test_process_that_will_fork_opens_no_channel(gpu, tmp_path, monkeypatch):
    gpu.measure = lambda submission: scored(2)
    program = tmp_path / "start.cu"
    program.write_text(HONEST)
    monkeypatch.delattr(grpc, "insecure_channel")
    assert evaluator("vector_add", server=gpu.server.address)(program).metrics["speedup"] == 2
    with pytest.raises(Halt, match="ServiceError: NOT_FOUND: .*no_such_problem"):
        evaluator("no_such_problem", server=gpu.server.address)(program)


def test_interpreter_that_dies_stops_the_run(tmp_path, monkeypatch):
    (tmp_path / "start.cu").write_text(HONEST)
    monkeypatch.setattr(sys, "executable", "false")
    with pytest.raises(Halt, match="ended with code 1"):
        evaluator("vector_add", server="127.0.0.1:1")(tmp_path / "start.cu")
