"""The clients' methods, and what they send for each source and setting."""

import asyncio
import dataclasses
import pickle
import threading
import time

import numpy
import pytest
from common import ADD, HONEST, PATIENCE, PLAN, TRITON, WRONG
from stand_ins import failed, scored, text_of

import kernseal
from kernseal._submission import build_submission
from kernseal.v1 import service_pb2, verdict_pb2


def through_pickle(value):
    return pickle.loads(pickle.dumps(value))


def test_evaluate_and_compare(connect, server):
    client = connect(server.address)
    problem = client.problem("vector_add")

    verdict = client.evaluate(problem, HONEST)

    assert verdict.outcome == "CHECKED"
    assert verdict.passed is True
    assert verdict.emulated is True
    assert verdict.speedup is None
    assert through_pickle(verdict) == verdict

    comparison = client.compare("vector_add", HONEST, WRONG)

    assert comparison.outcome == "WRONG_ANSWER"
    assert comparison.proto.compared is True
    assert comparison.proto.failure.side == "submission"


def test_failed_call_names_its_cause(connect, server):
    with pytest.raises(kernseal.ServiceError, match="NOT_FOUND.*vector_ad") as caught:
        connect(server).evaluate("vector_ad", HONEST)

    assert through_pickle(caught.value).code == "NOT_FOUND"


def test_closed_client_says_so(connect, server):
    client = connect(server)
    client.close()

    with pytest.raises(kernseal.KernsealError, match="closed"):
        client.problems()


def test_async_client_keeps_to_one_loop(server):
    client = kernseal.AsyncClient(server)

    async def use_client():
        async with client:
            await client.public_keys()

    asyncio.run(use_client())

    with pytest.raises(kernseal.KernsealError, match="another event loop"):
        asyncio.run(client.public_keys())


def test_problems_are_whole_and_from_every_page(connect, gpu, proxy):
    def shorten_first_page(method, response, context):
        if len(front.calls) > 1:
            return response

        request = service_pb2.ListProblemsRequest(page_size=2)
        return gpu.client._stub.ListProblems(request).SerializeToString()

    front = proxy(gpu.server, shorten_first_page)

    problems = connect(front.address).problems()

    methods = [call.method for call in front.calls]
    assert methods.count("ListProblems") == 2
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
        receipt = kernseal.verify_receipt(verdict, client.public_keys())
        assert set(receipt.subjects) == {"main.cu", "parts/add.cuh"}

    def test_files_that_are_sent(self, gpu, tmp_path, caplog):
        def files_sent(source, **settings):
            gpu.client.evaluate("vector_add", source, **settings)
            return {file.name: file.content.decode() for file in gpu.submissions[-1].files}

        path = tmp_path / "mine.cu"
        path.write_text(HONEST)
        python_that_quotes_cuda = f'# include me\nimport torch\nsource = """\n{ADD}"""'
        cuda_that_quotes_python = f"/* Ported from:\n{TRITON}*/\n{HONEST}"

        assert files_sent(path) == {"mine.cu": HONEST}
        assert files_sent({"a.cu": PLAN, "b.h": ADD.encode()}) == {"a.cu": PLAN, "b.h": ADD}

        assert files_sent(HONEST) == {"kernel.cu": HONEST}
        assert files_sent(HONEST.encode()) == {"kernel.cu": HONEST}
        assert files_sent(TRITON) == {"kernel.py": TRITON}
        assert list(files_sent(python_that_quotes_cuda)) == ["kernel.py"]
        assert list(files_sent(cuda_that_quotes_python)) == ["kernel.cu"]

        assert list(files_sent(HONEST, language="triton")) == ["kernel.py"]
        assert list(files_sent(TRITON, language="cuda")) == ["kernel.cu"]

        assert files_sent(str(path)) == {"kernel.cu": str(path)}
        assert "pass a pathlib.Path" in caplog.text


def test_settings_reach_the_worker(gpu):
    files = {"main.cu": HONEST, "parts/a.h": ""}
    settings = {
        "nonce": "n",
        "want_ptx": True,
        "want_sass": True,
        "choices": [verdict_pb2.Choice(name="add", index=2)],
        "want_step_times": True,
        "gpu_model": "stand-in",
        "cards": 1,
    }
    options = {"fast_math": True, "max_registers": 64, "include_folders": ["parts"]}
    defines = {"TILE": 32, "ON": True, "BARE": None}

    gpu.client.evaluate("vector_add", files, device="gpu", defines=defines, **options, **settings)
    gpu.measure = lambda submission: failed("CHECKED")
    gpu.client.evaluate("vector_add", HONEST, check_only=True, defines="ONE=1")

    full, checked = gpu.submissions
    expected_options = options | {"defines": ["TILE=32", "ON=1", "BARE"]}
    assert full == service_pb2.Submission(
        problem="vector_add",
        files=full.files,
        device="DEVICE_KIND_GPU",
        options=expected_options,
        **settings,
    )
    assert checked.check_only is True
    assert checked.options.defines == ["ONE=1"]


def test_no_field_of_a_submission_lacks_an_argument():
    fields = set(service_pb2.Submission.DESCRIPTOR.fields_by_name)
    fields |= set(verdict_pb2.CompilerOptions.DESCRIPTOR.fields_by_name)
    fields -= {"source", "match"}  # Only the server sets them.

    without_a_setting = fields - set(kernseal.Settings.__annotations__)

    assert without_a_setting == {"problem", "interface", "files", "old_files", "options"}


def test_interface_takes_the_place_of_a_problem():
    interface = kernseal.Interface("f32 a[n], f32 b[n] -> f32 c[n]", ["n=1000", "n=7"], 1e-3)

    submission = build_submission(interface, WRONG, old=HONEST, settings={})

    assert not submission.problem
    assert submission.interface == verdict_pb2.Interface(**dataclasses.asdict(interface))
    assert text_of(submission) == WRONG
    assert submission.old_files[0].content.decode() == HONEST


def test_interface_takes_arrays_row_by_row():
    transposed = numpy.arange(6, dtype="int8").reshape(2, 3).T
    interface = kernseal.Interface("i8 a[m, n] -> i8 b[m]", ["m=3, n=2"], inputs={"a": transposed})

    (given,) = build_submission(interface, WRONG, old=HONEST, settings={}).interface.inputs

    assert (given.type, given.shape, list(given.data)) == ("i8", [3, 2], [0, 3, 1, 4, 2, 5])


def test_old_side_may_have_settings_of_its_own():
    settings = {"defines": {"TILE": 64}, "old_settings": {"sweeps": {"TILE": [16, 32]}}}

    submission = build_submission("any", HONEST, HONEST, settings)

    assert (submission.options.defines, submission.sweeps) == (["TILE=64"], [])
    old = submission.old_settings
    assert (old.options.defines, old.sweeps) == ([], ["TILE=16,32"])


def test_empty_old_settings_keep_the_new_defines_from_the_old_side():
    submission = build_submission("any", HONEST, HONEST, {"defines": "FAST", "old_settings": {}})

    assert submission.HasField("old_settings")


@pytest.mark.parametrize(
    ("old", "own", "cause"), [(None, {}, "only a comparison"), (HONEST, {"cards": 2}, "'cards'")]
)
def test_old_settings_that_cannot_apply_are_refused(old, own, cause):
    with pytest.raises(TypeError, match=cause):
        build_submission("any", HONEST, old, {"old_settings": own})


def test_include_folders_are_named_as_the_server_wants_them():
    submission = build_submission("any", HONEST, None, {"include_folders": [".", "./include/"]})

    assert submission.options.include_folders == ["include"]


def test_slower_cases_are_those_whose_whole_interval_says_so():
    highs = {"slower": 0.7, "a little": 0.99, "unclear": 1.01}
    cases = [{"name": name, "timing": {"speedup": {"high": high}}} for name, high in highs.items()]
    proto = verdict_pb2.Verdict(cases=[*cases, {"name": "untimed"}])

    verdict = kernseal.Verdict(kernseal.Outcome.SCORED, proto)

    assert verdict.slower_cases() == ["slower", "a little"]
    assert verdict.slower_cases(percent=5) == ["slower"]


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
        concurrency = 3
        all_running = threading.Barrier(concurrency)
        running = set()
        running_counts = []

        def measure(submission):
            number = int(text_of(submission))
            running.add(number)

            all_running.wait(PATIENCE)
            time.sleep(0.1 - 0.01 * number)  # So that later items finish first.

            running_counts.append(len(running))
            running.remove(number)
            return scored(number)

        gpu.measure = measure
        numbers = list(range(1, 10))
        batch = (("vector_add", str(number)) for number in numbers)

        verdicts = connect(gpu.server).evaluate_many(
            batch, concurrency=concurrency, progress=True, request_id="batch"
        )

        assert [verdict.speedup.value for verdict in verdicts] == numbers
        assert max(running_counts) == concurrency
        assert "9/9" in capsys.readouterr().err

    def test_bad_items_do_not_cost_the_others_their_verdicts(self, connect, gpu, tmp_path):
        batch = [("none", ""), ("vector_add", tmp_path / "absent.cu"), ("vector_add", "")]

        unknown, unreadable, good = connect(gpu.server).evaluate_many(batch, concurrency=1)

        assert good.outcome.name == "SCORED"
        assert not unknown.outcome.judged
        assert "NOT_FOUND" in unknown.proto.feedback.message
        assert "absent.cu" in unreadable.proto.feedback.message

    def test_a_mistake_in_every_item_is_raised(self, connect, gpu):
        with pytest.raises(kernseal.ServiceError, match="NOT_FOUND"):
            connect(gpu.server).evaluate_many([("none", "")] * 3)

    def test_edges(self, connect, server):
        client = connect(server)

        assert client.evaluate_many([]) == []

        for concurrency in (0, 257):
            with pytest.raises(ValueError, match="1 to 256"):
                client.evaluate_many([], concurrency=concurrency)
