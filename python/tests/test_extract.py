import textwrap
import time

import pytest
from common import ADD, HONEST, PLAN, TRITON, WRONG

from kernseal import extract_code


def fenced(code, language="cuda", fence="```"):
    return f"{fence}{language}\n{code}{fence}\n"


REPLIES = {
    "no fence": HONEST,
    "prose around": f"Here:\n\n{fenced(HONEST)}\nIt is fast.",
    "no language": fenced(HONEST, ""),
    "tildes": fenced(HONEST, "c++", "~~~"),
    "CRLF": f"\ufeffHere:\n{fenced(HONEST)}".replace("\n", "\r\n"),
    "a correction": f"{fenced(WRONG)}Oops. Rather:\n{fenced(HONEST)}",
    "a command after": f"{fenced(HONEST)}Run:\n{fenced('nvcc add.cu ' * 99 + chr(10), 'sh')}",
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


def test_other_submissions():
    assert extract_code(fenced(TRITON, "python") + "Test it:\n" + fenced("solution(a, b, c, 9)\n" * 9)) == TRITON
    launcher = ADD + "void solution(const float* a, const float* b, float* c, int n) {}\n"
    assert extract_code(fenced(WRONG) + fenced(launcher)) == launcher
    assert extract_code(fenced(PLAN) + "launches\n" + fenced(ADD)) == f"{PLAN}\n{ADD}"
    quoting = f"{HONEST}/*\n```\n*/\n"
    assert extract_code(fenced(quoting, fence="````")) == quoting


@pytest.mark.parametrize("reply", ["", " \n", f"<think>{fenced(HONEST)}", f"<think>{fenced(HONEST)}</think>"])
def test_no_answer(reply):
    assert extract_code(reply) == ""


@pytest.mark.parametrize("unit", ["`", "~", " ", "<think>", "```\n", "/* ", "def ", "a```", " \n", "``` "])
def test_degenerate_reply_is_quick(unit):
    start = time.process_time()
    extract_code("```\nx\n```\n" + unit * 200_000 + "`x`")
    assert time.process_time() - start < 3
