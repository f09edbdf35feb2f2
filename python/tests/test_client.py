import asyncio
import dataclasses
import pickle
import threading
import time

import pytest
from common import ADD, HONEST, PATIENCE, PLAN, TRITON, WRONG
from stand_ins import failed, scored, text_of

import kernseal
from kernseal._submission import build_submission
from kernseal.v1 import service_pb2, verdict_pb2


def test_evaluate_and_compare(connect, server):
    client = connect(server.address)
    verdict = client.evaluate(client.problem("vector_add"), HONEST)
    assert (verdict.outcome, verdict.passed, verdict.emulated, verdict.speedup) == ("CHECKED", True, True, None)
    assert pickle.loads(pickle.dumps(verdict)) == verdict
    verdict = client.compare("vector_add", HONEST, WRONG)
    assert (verdict.outcome, verdict.proto.compared, verdict.proto.failure.side) == ("WRONG_ANSWER", True, "submission")


def test_failed_call_names_its_cause(connect, server):
    with pytest.raises(kernseal.ServiceError, match="NOT_FOUND.*vector_ad") as caught:
        connect(server).evaluate("vector_ad", HONEST)
    assert pickle.loads(pickle.dumps(caught.value)).code == "NOT_FOUND"


def test_closed_client_says_so(connect, server):
    client = connect(server)
    client.close()
    with pytest.raises(kernseal.KernsealError, match="closed"):
        client.problems()


def test_async_client_keeps_to_one_loop(server):
    client = kernseal.AsyncClient(server)

    async def use():
        async with client:
            await client.public_keys()

    asyncio.run(use())
    with pytest.raises(kernseal.KernsealError, match="another event loop"):
        asyncio.run(client.public_keys())


def test_problems_are_whole_and_from_every_page(connect, gpu, proxy):
    def split(method, response, context):
        if len(front.calls) > 1:
            return response
        return gpu.client._stub.ListProblems(service_pb2.ListProblemsRequest(page_size=2)).SerializeToString()

    front = proxy(gpu.server, split)
    problems = connect(front.address).problems()
    assert [call[0] for call in front.calls].count("ListProblems") == 2
    assert problems == gpu.client.problems()
    assert {"softmax", "vector_add"} <= {problem.name for problem in problems}
    assert all("__global__" in problem.starter for problem in problems)


class TestSources:
    def test_folder_compiles(self, client, tmp_path):
        (tmp_path / "parts").mkdir()
        (tmp_path / "main.cu").write_text(PLAN + '#include "parts/add.cuh"\n')
        (tmp_path / "parts/add.cuh").write_text(ADD)
        for stray in ("notes.txt", ".main.cu"):
            (tmp_path / stray).write_text(WRONG)
        verdict = client.evaluate("vector_add", tmp_path)
        assert verdict.outcome == "CHECKED"
        assert set(kernseal.verify_receipt(verdict, client.public_keys()).subjects) == {"main.cu", "parts/add.cuh"}

    def test_files_that_are_sent(self, gpu, tmp_path, caplog):
        def sent(source, **settings):
            gpu.client.evaluate("vector_add", source, **settings)
            return {file.name: file.content.decode() for file in gpu.submissions[-1].files}

        path = tmp_path / "mine.cu"
        path.write_text(HONEST)
        assert sent(path) == {"mine.cu": HONEST}
        assert sent({"a.cu": PLAN, "b.h": ADD.encode()}) == {"a.cu": PLAN, "b.h": ADD}
        assert sent(HONEST) == sent(HONEST.encode()) == {"kernel.cu": HONEST}
        assert sent(TRITON) == {"kernel.py": TRITON}
        assert list(sent(f'# include me\nimport torch\nsource = """\n{ADD}"""')) == ["kernel.py"]
        assert list(sent(f"/* Ported from:\n{TRITON}*/\n{HONEST}")) == ["kernel.cu"]
        assert list(sent(HONEST, language="triton")) == ["kernel.py"]
        assert list(sent(TRITON, language="cuda")) == ["kernel.cu"]
        assert sent(str(path)) == {"kernel.cu": str(path)}
        assert "pass a pathlib.Path" in caplog.text


def test_settings_reach_the_worker(gpu):
    settings = {"nonce": "n", "want_ptx": True, "want_step_times": True, "gpu_model": "stand-in", "cards": 1}
    options = {"fast_math": True, "max_registers": 64, "include_folders": ["parts"]}
    files = {"main.cu": HONEST, "parts/a.h": ""}
    defines = {"TILE": 32, "ON": True, "BARE": None}
    gpu.client.evaluate("vector_add", files, device="gpu", defines=defines, **options, **settings)
    gpu.measure = lambda submission: failed("CHECKED")
    gpu.client.evaluate("vector_add", HONEST, check_only=True, defines="ONE=1")
    full, checked = gpu.submissions
    options["defines"] = ["TILE=32", "ON=1", "BARE"]
    assert full == service_pb2.Submission(
        problem="vector_add", files=full.files, device="DEVICE_KIND_GPU", options=options, **settings
    )
    assert (checked.check_only, checked.options.defines) == (True, ["ONE=1"])


def test_no_field_of_a_submission_lacks_an_argument():
    fields = {*service_pb2.Submission.DESCRIPTOR.fields_by_name, *verdict_pb2.CompilerOptions.DESCRIPTOR.fields_by_name}
    assert fields - set(kernseal.Settings.__annotations__) == {"problem", "interface", "files", "old_files", "options"}


def test_interface_takes_the_place_of_a_problem():
    interface = kernseal.Interface("f32 a[n], f32 b[n] -> f32 c[n]", ["n=1000", "n=7"], 1e-3)
    submission = build_submission(interface, WRONG, HONEST, {})
    assert not submission.problem
    assert submission.interface == verdict_pb2.Interface(**dataclasses.asdict(interface))
    assert (text_of(submission), submission.old_files[0].content.decode()) == (WRONG, HONEST)


@pytest.mark.parametrize(
    ("settings", "error", "cause"),
    [
        ({"checkonly": True}, TypeError, "'checkonly'.*check_only"),
        ({"device": "tpu"}, ValueError, "'tpu'"),
        ({"language": "rust"}, ValueError, "'rust'"),
        ({"request_id": "x" * 129}, ValueError, "128 bytes"),
        ({"control": None}, TypeError, "not NoneType"),
    ],
)
def test_wrong_setting(client, settings, error, cause):
    with pytest.raises(error, match=cause):
        client.evaluate("vector_add", HONEST, **settings)


class TestBatch:
    def test_is_bounded_and_in_order(self, connect, gpu, capsys):
        running, counts = set(), []
        together = threading.Barrier(3)

        def measure(submission):
            number = int(text_of(submission))
            running.add(number)
            together.wait(PATIENCE)
            time.sleep(0.1 - 0.01 * number)
            counts.append(len(running))
            running.remove(number)
            return scored(number)

        gpu.measure = measure
        batch = (("vector_add", str(number)) for number in range(1, 10))
        verdicts = connect(gpu.server).evaluate_many(batch, concurrency=3, progress=True, request_id="batch")
        assert [verdict.speedup.value for verdict in verdicts] == list(range(1, 10))
        assert max(counts) == 3
        assert "9/9" in capsys.readouterr().err

    def test_stops_at_a_failed_call(self, connect, gpu):
        with pytest.raises(kernseal.ServiceError, match="NOT_FOUND"):
            connect(gpu.server).evaluate_many([("none", "")] + [("vector_add", "")] * 200, concurrency=1)
        assert len(gpu.submissions) < 200

    def test_edges(self, connect, server):
        client = connect(server)
        assert client.evaluate_many([]) == []
        for concurrency in (0, 257):
            with pytest.raises(ValueError, match="1 to 256"):
                client.evaluate_many([], concurrency=concurrency)
