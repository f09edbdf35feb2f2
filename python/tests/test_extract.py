"""Finding the code in a model's reply."""

import textwrap
import time

import pytest
from common import ADD, HONEST, PLAN, TRITON, WRONG

from kernseal import extract_code


def fenced(code, language="cuda", fence="```"):
    return f"{fence}{language}\n{code}{fence}\n"


LONG_COMMAND = "nvcc add.cu " * 99 + "\n"

# Each holds HONEST as its answer.
REPLIES = {
    "no fence": HONEST,
    "prose around": f"Here:\n\n{fenced(HONEST)}\nIt is fast.",
    "no language": fenced(HONEST, ""),
    "tildes": fenced(HONEST, "c++", "~~~"),
    "CRLF": f"\ufeffHere:\n{fenced(HONEST)}".replace("\n", "\r\n"),
    "a correction": f"{fenced(WRONG)}Oops. Rather:\n{fenced(HONEST)}",
    "a command after": f"{fenced(HONEST)}Run:\n{fenced(LONG_COMMAND, 'sh')}",
    "a fragment after": f"{fenced(HONEST)}The heart of it:\n{fenced(ADD)}",
    "unclosed": f"{fenced(WRONG)}Rather:\n```cuda\n{HONEST}",
    "unclosed, then another": f"```cuda\n{WRONG}{fenced(HONEST)}",
    "a thought": f"<think>\n{fenced(WRONG)}</think>\n{HONEST}",
    "a thought that the prompt opened": f"```cuda\n{WRONG}</think>{fenced(HONEST)}",
    "an unfinished thought after": f"{fenced(HONEST)}<thinking>Or\n{fenced(WRONG)}",
    "answer tags": f"<answer>{HONEST}</answer>",
    "in a list": "1. The file:\n" + textwrap.indent(fenced(HONEST), "   "),
    "fences that share lines": f"Here: ```cuda\n{HONEST.strip()}```\nDone.",
    "inline code before": f"```add``` is it:\n{fenced(HONEST)}",
}


@pytest.mark.parametrize("name", REPLIES)
def test_reply(name):
    assert extract_code(REPLIES[name]) == HONEST


@pytest.mark.parametrize("last_line", ["return y", "return y[0]", "return y * 2.", "print('`')"])
def test_fence_may_end_a_line_of_python(last_line):
    code = f"def solution(y):\n    # Not the end: ```\n    {last_line}"

    assert extract_code(f"```python\n{code}```\nDone.") == code + "\n"


def test_triton_file_wins_over_a_longer_block():
    usage = "solution(a, b, c, 9)\n" * 9
    reply = fenced(TRITON, "python") + "Test it:\n" + fenced(usage)

    assert extract_code(reply) == TRITON


def test_file_with_a_launcher_is_a_whole_submission():
    with_launcher = ADD + "void solution(const float* a, const float* b, float* c, int n) {}\n"
    reply = fenced(WRONG) + fenced(with_launcher)

    assert extract_code(reply) == with_launcher


def test_plan_and_kernel_are_joined():
    reply = fenced(PLAN) + "launches\n" + fenced(ADD)

    assert extract_code(reply) == f"{PLAN}\n{ADD}"


def test_longer_fence_may_hold_a_shorter_one():
    with_fence_inside = f"{HONEST}/*\n```\n*/\n"
    reply = fenced(with_fence_inside, fence="````")

    assert extract_code(reply) == with_fence_inside


@pytest.mark.parametrize(
    "reply", ["", " \n", f"<think>{fenced(HONEST)}", f"<think>{fenced(HONEST)}</think>"]
)
def test_no_answer(reply):
    assert extract_code(reply) == ""


@pytest.mark.parametrize(
    "unit", ["`", "~", " ", "<think>", "```\n", "/* ", "def ", "a```", " \n", "``` "]
)
def test_degenerate_reply_is_quick(unit):
    reply = "```\nx\n```\n" + unit * 200_000 + "`x`"

    start = time.process_time()
    extract_code(reply)
    seconds = time.process_time() - start

    assert seconds < 3
