"""Source folders as people keep them. The command and the client send the same files."""

import pytest
from common import ADD, BINARY, HONEST, TRITON, run

from kernseal._submission import build_submission

SOLUTION = "void solution(float* a, float* b, float* c, int n) { add<<<n, 1>>>(a, b, c, n); }\n"

CLUTTER = {
    "plot.py": "import matplotlib\n",
    "._add.cu": "\0\5\26\7",
    ".ipynb_checkpoints/add-checkpoint.cu": HONEST,
    "build/CMakeFiles/id.cu": "int main() {}",
    "out/CMakeCache.txt": "",
    "out/stub.cu": "int main() {}",
    "try_it.cpp": "int main() { solution(0, 0, 0, 0); }",
}

# What a folder holds, and the names that are to be sent.
FOLDERS = {
    "clutter": ({"add.cu": HONEST} | CLUTTER, ["add.cu"]),
    "all under src": (
        {"src/main.cu": '#include "add.cuh"\n' + SOLUTION, "src/add.cuh": ADD} | CLUTTER,
        ["add.cuh", "main.cu"],
    ),
    "included as src/": (
        {"src/main.cu": '#include "src/add.cuh"\n' + SOLUTION, "src/add.cuh": ADD},
        ["src/add.cuh", "src/main.cu"],
    ),
    "named like a library": (
        {"cuda/add.cu": "#include <cuda/pipeline>\n" + HONEST},
        ["add.cu"],
    ),
    "solution in .cpp": (
        {"add.cuh": ADD, "host.cpp": '#include "add.cuh"\n' + SOLUTION} | CLUTTER,
        ["add.cuh", "host.cpp"],
    ),
    "an extension": (
        {"add.cu": ADD, "bind.cpp": "PYBIND11_MODULE(add, m) {}"} | CLUTTER,
        ["add.cu", "bind.cpp"],
    ),
    "a plan beside a binding": (
        {"add.cu": HONEST, "bind.cpp": "PYBIND11_MODULE(add, m) {}"},
        ["add.cu"],
    ),
    "upper case": ({"ADD.PY": TRITON}, ["ADD.py"]),
}


def make_folder(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def names_in(submission):
    return sorted(file.name for file in submission.files)


@pytest.mark.parametrize("kind", FOLDERS)
def test_command_and_client_agree(gpu, tmp_path, kind):
    files, names = FOLDERS[kind]
    folder = make_folder(tmp_path, files)

    gpu.client.evaluate("vector_add", folder)
    run(BINARY, "eval", "vector_add", folder, "--server", gpu.server.address)

    assert [names_in(submission) for submission in gpu.submissions] == [names, names]


@pytest.mark.parametrize("kind", ["included as src/", "solution in .cpp"])
def test_what_is_sent_passes(client, tmp_path, kind):
    verdict = client.evaluate("vector_add", make_folder(tmp_path, FOLDERS[kind][0]))
    assert verdict.outcome.name == "CHECKED", verdict.proto.feedback


@pytest.mark.parametrize(("source", "suffix"), [(TRITON, ".py"), (HONEST, ".cu")])
def test_language_of_standard_input(gpu, source, suffix):
    run(BINARY, "eval", "vector_add", "-", "--server", gpu.server.address, input=source)

    (name,) = names_in(gpu.submissions[0])
    assert name.endswith(suffix)


PROJECT = {
    "src/add.cu": '#include <lib/add.cuh>\n// #include "lib/unused.h"\n' + SOLUTION,
    "include/lib/add.cuh": '#define GLOB "/*"\n#include "sum.h"  /* x */\n' + ADD,
    "include/lib/sum.h": '#pragma once\n#if 0\n#include "add.cuh"\n#endif\n',
    "include/lib/unused.h": "#error not sent\n",
}


def test_command_and_client_send_the_same_headers(gpu, tmp_path):
    make_folder(tmp_path, PROJECT)
    source, headers = tmp_path / "src/add.cu", tmp_path / "include"

    gpu.client.evaluate("vector_add", source, include_folders=[headers])
    run(BINARY, "eval", "vector_add", source, "-I", headers, "--server", gpu.server.address)

    names = ["include/lib/add.cuh", "include/lib/sum.h", "src/add.cu"]
    sent = [(names_in(each), each.options.include_folders) for each in gpu.submissions]
    assert sent == [(names, ["include"])] * 2


def test_text_gets_its_headers_from_a_folder(client, tmp_path):
    headers = make_folder(tmp_path, PROJECT) / "include"

    verdict = client.evaluate("vector_add", PROJECT["src/add.cu"], include_folders=headers)

    assert verdict.outcome.name == "CHECKED", verdict.proto.feedback


@pytest.mark.parametrize("name", ["../outside.h", "{top}/outside.h", "link.h", "token.txt"])
def test_source_cannot_have_another_file_sent(tmp_path, name):
    make_folder(tmp_path, {"outside.h": "secret", "include/token.txt": "secret"})
    (tmp_path / "include/link.h").symlink_to(tmp_path / "outside.h")
    source = f'#include "{name.format(top=tmp_path)}"\n'

    submission = build_submission("any", source, None, {"include_folders": [tmp_path / "include"]})

    assert names_in(submission) == ["kernel.cu"]


def test_folder_that_is_named_by_text_is_not_read(tmp_path, monkeypatch):
    monkeypatch.chdir(make_folder(tmp_path, PROJECT))
    settings = {"include_folders": ["include"]}

    assert names_in(build_submission("any", PROJECT["src/add.cu"], None, settings)) == ["kernel.cu"]


def test_include_folder_that_does_not_exist_is_named(tmp_path):
    with pytest.raises(OSError, match="inlcude"):
        build_submission("any", HONEST, None, {"include_folders": [tmp_path / "inlcude"]})


def test_one_file_keeps_its_name_though_it_mentions_its_folder(tmp_path):
    make_folder(tmp_path, {"softmax/kernel.py": '"""softmax/kernel.py"""'})

    assert names_in(build_submission("any", tmp_path / "softmax/kernel.py", None, {})) == [
        "kernel.py"
    ]
