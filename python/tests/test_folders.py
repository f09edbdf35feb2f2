"""Source folders as people keep them. The command and the client send the same files."""

import pytest
from common import ADD, BINARY, HONEST, TRITON, run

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
