"""Client.import_problem and Client.evaluate_against, on a server that is a stand-in."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from common import HONEST, INLINE_ANSWER, PATIENCE, REFERENCE, wait_for
from stand_ins import ImportingServer

import kernseal
from kernseal import ServiceError
from kernseal.v1 import service_pb2

CODES = grpc.StatusCode


@pytest.fixture
def importer():
    with ImportingServer() as server:
        yield server


@pytest.fixture
def gate(importer):
    """Every import waits until this is set."""
    gate = threading.Event()
    importer.before_import = lambda context: gate.wait(PATIENCE)
    yield gate
    gate.set()


def fail_with(importer, *codes):
    """The next imports fail with these codes, in turn."""
    remaining = list(codes)

    def fail(context):
        if remaining:
            context.abort(remaining.pop(0), "as the test says")

    importer.before_import = fail


class TestRequest:
    def test_text_with_the_defaults(self, connect, importer):
        problem = connect(importer.address).import_problem(REFERENCE)

        assert problem.name == "problem-1"
        assert importer.sources == [
            service_pb2.ProblemSource(
                file={"name": "problem.py", "content": REFERENCE.encode()},
                shapes="source",
                precision="source",
                libraries="allowed",
            )
        ]

    def test_path_with_every_option(self, connect, importer, tmp_path):
        path = tmp_path / "layer.py"
        path.write_text(REFERENCE)
        options = {
            "entry": "Model",
            "shapes": "varied",
            "precision": "tf32",
            "libraries": "forbidden",
            "min_own_share": 0.25,
            "max_bytes": 1 << 33,
            "compile": True,
        }

        connect(importer.address).import_problem(path, time_limit=900, timeout=PATIENCE, **options)

        file = {"name": "layer.py", "content": REFERENCE.encode()}
        expected = service_pb2.ProblemSource(file=file, time_limit_seconds=900, **options)
        assert importer.sources == [expected]

    @pytest.mark.parametrize(
        ("libraries", "sent"),
        [
            (["linear", "conv2d"], "conv2d,linear"),
            ("linear, conv2d", "conv2d,linear"),
            ([], "forbidden"),
            ("", "forbidden"),
        ],
    )
    def test_named_operators(self, importer, libraries, sent):
        importer.client.import_problem(REFERENCE, libraries=libraries)

        assert importer.sources[0].libraries == sent

    def test_str_is_never_a_path(self, importer, caplog):
        importer.client.import_problem("layer.py")

        assert importer.sources[0].file.content == b"layer.py"
        assert "pass a pathlib.Path" in caplog.text

    @pytest.mark.parametrize(
        ("options", "error", "cause"),
        [
            ({"shape": "source"}, TypeError, "'shape'.*shapes"),
            ({"shapes": "all"}, ValueError, "'all'"),
            ({"precision": "fp8"}, ValueError, "'fp8'"),
            ({"libraries": False}, TypeError, "'forbidden'"),
            ({"min_own_share": 50}, ValueError, "0 to 1"),
            ({"max_bytes": -1}, ValueError, "negative"),
            ({"timeout": 0}, ValueError, "timeout must be"),
            ({"device": 0}, ValueError, "device must be"),
            ({"request_id": "x" * 129}, ValueError, "128 bytes"),
            ({"measure_performance": True}, TypeError, "'measure_performance'.*check_only"),
        ],
    )
    def test_wrong_option_is_raised_before_the_import(self, importer, options, error, cause):
        with pytest.raises(error, match=cause):
            importer.client.evaluate_against(REFERENCE, INLINE_ANSWER, **options)

        assert importer.sources == []

    def test_unusable_reference(self, importer, tmp_path):
        with pytest.raises(TypeError, match="text or a path, not dict"):
            importer.client.import_problem({"problem.py": REFERENCE})
        with pytest.raises(ValueError, match="4 MiB"):
            importer.client.import_problem("#" * (9 << 20))
        with pytest.raises(OSError):
            importer.client.import_problem(tmp_path)
        with pytest.raises(TypeError, match="'check_only'"):
            importer.client.import_problem(REFERENCE, check_only=True)


class TestMemory:
    def test_same_request_is_made_once(self, connect, importer):
        client = connect(importer.address)

        first = client.import_problem(REFERENCE)
        first.proto.title = "changed by its caller"
        again = client.import_problem(REFERENCE.encode(), shapes="source", timeout=5)

        assert (again.name, again.title) == (first.name, "")
        assert len(importer.sources) == 1

    def test_other_options_or_content_are_another_problem(self, importer, tmp_path):
        path = tmp_path / "layer.py"
        path.write_text(REFERENCE)
        names = [importer.client.import_problem(path).name]
        names += [importer.client.import_problem(path, precision="tf32").name]
        path.write_text(REFERENCE + "# edited\n")
        names += [importer.client.import_problem(path).name]

        assert names == ["layer-1", "layer-2", "layer-3"]

    def test_threads_ask_once(self, importer, gate):
        with ThreadPoolExecutor(8) as pool:
            futures = [pool.submit(importer.client.import_problem, REFERENCE) for _ in range(8)]
            wait_for(lambda: importer.sources and all(future.running() for future in futures))
            gate.set()

        assert {future.result().name for future in futures} == {"problem-1"}
        assert len(importer.sources) == 1

    def test_tasks_outlive_the_one_that_asked(self, importer, gate):
        async def cancel_the_first():
            async with kernseal.AsyncClient(importer.address) as client:
                tasks = [asyncio.create_task(client.import_problem(REFERENCE)) for _ in range(8)]
                await asyncio.to_thread(wait_for, lambda: importer.sources)

                tasks[0].cancel()
                await asyncio.to_thread(wait_for, lambda: len(importer.sources) > 1)
                gate.set()
                return await asyncio.gather(*tasks[1:])

        problems = asyncio.run(cancel_the_first())

        assert len({problem.name for problem in problems}) == 1
        assert len(importer.sources) == 2


class TestFailures:
    def test_outage_is_retried(self, connect, importer):
        fail_with(importer, CODES.UNAVAILABLE, CODES.RESOURCE_EXHAUSTED)

        problem = connect(importer.address).import_problem(REFERENCE)

        assert problem.name == "problem-1"
        assert len(importer.sources) == 3

    @pytest.mark.parametrize(
        ("code", "advice"),
        [
            (CODES.PERMISSION_DENIED, "kernseal token create --may-bring-problems"),
            (CODES.UNIMPLEMENTED, "too old to import problems"),
            (CODES.INVALID_ARGUMENT, "problem.py was not imported: as the test says"),
            (CODES.FAILED_PRECONDITION, "as the test says"),
            (CODES.INTERNAL, "as the test says"),
        ],
    )
    def test_is_explained_and_not_remembered(self, connect, importer, code, advice):
        client = connect(importer.address)
        fail_with(importer, code)

        with pytest.raises(ServiceError, match=advice) as raised:
            client.evaluate_against(REFERENCE, INLINE_ANSWER)

        assert raised.value.code == code.name
        assert client.evaluate_against(REFERENCE, INLINE_ANSWER).passed

    def test_timeout(self, connect, importer, gate):
        client = connect(importer.address)

        with pytest.raises(ServiceError, match="DEADLINE_EXCEEDED.*call again"):
            client.import_problem(REFERENCE, timeout=0.2)

        gate.set()
        assert client.import_problem(REFERENCE).name == "problem-1"

    def test_timeout_behind_another_caller(self, importer, gate):
        with ThreadPoolExecutor(1) as pool:
            patient = pool.submit(importer.client.import_problem, REFERENCE)
            wait_for(lambda: importer.sources)

            with pytest.raises(ServiceError, match="DEADLINE_EXCEEDED"):
                importer.client.import_problem(REFERENCE, timeout=0.1)
            gate.set()

        assert patient.result().name == "problem-1"


class TestEvaluateAgainst:
    def test_divides_its_options(self, connect, importer):
        client = connect(importer.address)

        verdict = client.evaluate_against(REFERENCE, INLINE_ANSWER, precision="tf32", nonce="n")
        client.evaluate_against(REFERENCE, HONEST, precision="tf32")

        assert verdict.speedup.value == 2
        assert [source.precision for source in importer.sources] == ["tf32"]

        first, second = importer.submissions
        assert (first.problem, first.nonce) == ("problem-1", "n")
        assert [first.files[0].name, second.files[0].name] == ["kernel.py", "kernel.cu"]

    def test_imports_again_what_the_server_has_lost(self, connect, importer):
        client = connect(importer.address)
        client.import_problem(REFERENCE)
        importer.names.clear()

        verdict = client.evaluate_against(REFERENCE, INLINE_ANSWER)

        assert verdict.passed
        assert len(importer.sources) == 2

    @pytest.mark.parametrize(
        "answer",
        [
            INLINE_ANSWER,
            f'source = """\n{HONEST}"""\n{INLINE_ANSWER}',
            f"SOURCE: str = r'''\n{HONEST}'''\n{INLINE_ANSWER}",
            f"r'''\n// About it\n'''\n{INLINE_ANSWER}",
            f"#define the kernel\n#include torch\n{INLINE_ANSWER}",
            "class ModelNew(Base):\n    pass\n",
            "#!POPCORN leaderboard add\ndef custom_kernel(data):\n    return data\n",
            "@no_grad()\ndef run(x):\n    return x\n",
            INLINE_ANSWER.replace("\n", "\r\n"),
        ],
    )
    def test_text_is_known_as_python(self, importer, answer):
        importer.client.evaluate_against(REFERENCE, answer)

        assert importer.submissions[0].files[0].name == "kernel.py"

    def test_language_overrides_the_guess(self, importer):
        importer.client.evaluate_against(REFERENCE, HONEST, language="load_inline")

        assert importer.submissions[0].files[0].name == "kernel.py"

    def test_folder_has_the_sources_of_its_extension(self, importer, tmp_path):
        names = ["answer.py", "binding.cpp", "csrc/kernel.cu", "csrc/kernel.h"]
        (tmp_path / "csrc").mkdir()
        for name in [*names, "notes.txt"]:
            (tmp_path / name).write_text(INLINE_ANSWER if name == "answer.py" else "")

        importer.client.evaluate_against(REFERENCE, tmp_path)

        assert [file.name for file in importer.submissions[0].files] == names
