"""kernseal-suite: evaluates a folder with one answer for each problem."""

import argparse
import sys
from pathlib import Path

from kernseal._client import Client
from kernseal._errors import KernsealError, ServiceError
from kernseal._suite import THRESHOLDS, Suite, check_threshold

_EXIT_SUCCESS = 0
_EXIT_WRONG_USAGE = 2
_EXIT_NO_JUDGEMENT = 3
_EXIT_INTERRUPTED = 130


def main() -> int:
    """Prints the suite's figures, and returns the exit code. An unsolved problem is no failure."""
    parser = _make_parser()
    options = parser.parse_args()

    try:
        thresholds = [check_threshold(p) for p in options.p]
        suite = _evaluate(options)
    except (KernsealError, OSError, ValueError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return _exit_code(error)
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED

    report = suite.json(thresholds) if options.json else suite.table(thresholds)
    print(report)
    return _EXIT_NO_JUDGEMENT if suite.unjudged else _EXIT_SUCCESS


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="kernseal-suite",
        description="Evaluates one answer for each problem, and gives fast_p and one score.",
    )
    parser.add_argument(
        "folder", type=Path, help="holds PROBLEM.cu, PROBLEM.py, or folders named PROBLEM"
    )

    selection = parser.add_mutually_exclusive_group()
    selection.add_argument(
        "--problems",
        nargs="+",
        metavar="NAME",
        help="the suite; default: those that have an answer",
    )
    selection.add_argument(
        "--all", action="store_true", help="the suite is all of the server's problems"
    )

    parser.add_argument(
        "--p", nargs="+", type=float, default=THRESHOLDS, help="the speedups for fast_p"
    )
    parser.add_argument("--json", action="store_true", help="print one object, with the receipts")

    parser.add_argument(
        "--gpu-model", default="", metavar="NAME", help="needed where the server has several"
    )
    parser.add_argument(
        "--server", metavar="ADDRESS", help="default: $KERNSEAL_SERVER, or else a local server"
    )
    return parser


def _evaluate(options: argparse.Namespace) -> Suite:
    answers = _find_answers(options.folder)

    with Client(options.server) as client:
        served = {problem.name for problem in client.problems()}
        problems = served if options.all else set(options.problems or answers)

        mentioned = problems | set(answers)
        unknown = sorted(mentioned - served)
        if unknown:
            names = ", ".join(map(repr, unknown))
            raise ValueError(f"the server has no problem named {names}")

        submissions = [(problem, path) for problem, path in answers.items() if problem in problems]
        verdicts = client.evaluate_many(submissions, gpu_model=options.gpu_model)
        return Suite(verdicts, problems)


def _find_answers(folder: Path) -> dict[str, Path]:
    """The file or folder that answers each problem."""
    answers: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "__")):
            continue

        if path.is_dir():
            problem = path.name
        elif path.suffix in (".cu", ".py"):
            problem = path.stem
        else:
            continue

        if problem in answers:
            raise ValueError(f"{answers[problem]} and {path} both answer {problem}")
        answers[problem] = path

    if not answers:
        raise ValueError(f"{folder} has no PROBLEM.cu, PROBLEM.py or folder PROBLEM")
    return answers


def _exit_code(error: Exception) -> int:
    if isinstance(error, ServiceError) and error.code == "INVALID_ARGUMENT":
        return _EXIT_WRONG_USAGE
    if isinstance(error, KernsealError):
        return _EXIT_NO_JUDGEMENT
    return _EXIT_WRONG_USAGE


if __name__ == "__main__":
    sys.exit(main())
