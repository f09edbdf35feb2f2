"""A compiler, a recorder or a runner that is killed or paused costs an honest kernel nothing."""

import os
import signal

import pytest
from harness import ADD, HONEST, as_json, descendants, expect, kernel, wait_for

# A child that has computed for this long is at work, and is no spare.
BUSY_SECONDS = 0.05

# Each compiler that reads this computes for some tenths of a second.
SLOW_TO_COMPILE = """
template <int seed> constexpr unsigned churn() {
  unsigned x = seed;
  for (int i = 0; i < 4000; ++i) x = x * 1664525u + 1013904223u;
  return x;
}
""" + "".join(f"static_assert(churn<{seed}>() != 1);\n" for seed in range(150))

LAUNCHER = """
void solution(float* a, float* b, float* c, int n) {
  STATEMENT;
  add<<<(n + 255) / 256, 256>>>(a, b, c, n);
}
"""

SYSTEM_CALL = """
static long call(long number, long first = 0, long second = 0, long third = 0) {
  asm volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third) : "rcx", "r11");
  return number;
}
"""


def launcher(statement):
    return ADD + LAUNCHER.replace("STATEMENT", statement)


SLOW_TO_RECORD = launcher("for (volatile int i = 0; n == 7 && i < 400000000; i = i + 1) {}")

# By the program that each keeps busy.
SOURCES = {
    "kernseal-frontend": HONEST + SLOW_TO_COMPILE,
    "cc1plus": HONEST + SLOW_TO_COMPILE,
    "cicc": launcher("") + SLOW_TO_COMPILE,
    "kernseal-recorder": SLOW_TO_RECORD,
    "kernseal-cpu-runner": kernel("slow.cu", MILLISECONDS="n == 7 ? 100 : 0"),
}


def disturb(server, program, signal_number):
    """Waits until the program is at work, and signals it."""

    def busy():
        return [each for each in server.processes(program) if each.cpu_seconds() > BUSY_SECONDS]

    victim = wait_for(busy, f"{program} to work")[0]
    os.kill(victim.pid, signal_number)
    return victim


@pytest.mark.parametrize("program", SOURCES)
@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGSTOP], ids=["kill", "pause"])
def test_honest_kernel_passes(serve, program, signal_number):
    server = serve()
    # The problem's own kernels are compiled first, so that the victim works for the submission.
    expect("CHECKED", server.evaluate())

    id = server.submit(SOURCES[program])
    victim = disturb(server, program, signal_number)

    expect("CHECKED", server.finished(id))
    wait_for(lambda: not victim.alive(), "the victim to be cleared away")


def test_compiler_that_waits_is_used_once_and_may_be_killed(serve):
    server = serve()

    def spare_after_evaluating():
        expect("CHECKED", server.evaluate())
        (spare,) = wait_for(lambda: server.processes("kernseal-frontend"), "a spare compiler")
        return spare

    first = spare_after_evaluating()
    second = spare_after_evaluating()
    assert not first.alive()

    os.kill(second.pid, signal.SIGKILL)
    assert spare_after_evaluating().pid != second.pid


def test_python_that_is_killed_is_asked_again(pytorch):
    source = "import time\ntime.sleep(1)\nraise ValueError('its own mistake')\n"
    expect("COMPILE_ERROR", pytorch.evaluate({"add.py": source}))

    id = pytorch.submit({"add.py": source + "\n"})
    wait_for(lambda: pytorch.get(id).progress == "compiling", "Python to run")
    for process in descendants(pytorch.process.pid):
        if process.program().startswith("python"):
            os.kill(process.pid, signal.SIGKILL)

    assert "its own mistake" in expect("COMPILE_ERROR", pytorch.finished(id)).feedback.message


GETPID, EXIT_GROUP, TGKILL = 39, 231, 234


@pytest.mark.parametrize(
    "statement",
    [
        f"call({EXIT_GROUP}, 128 + {signal.SIGKILL:d})",
        f"call({TGKILL}, call({GETPID}), call({GETPID}), {signal.SIGKILL:d}); __builtin_trap()",
        f"call({TGKILL}, call({GETPID}), call({GETPID}), {signal.SIGSTOP:d}); __builtin_trap()",
    ],
    ids=["exit code", "kill", "pause"],
)
def test_submission_cannot_seem_disturbed(server, statement):
    evaluation = server.evaluate(SYSTEM_CALL + launcher(statement))
    assert as_json(evaluation)["outcome"] == "RUNTIME_ERROR", evaluation.verdict.feedback
