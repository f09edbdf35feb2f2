"""kernseal-suite: evaluates a folder with one answer for each problem."""

import argparse
import sys
from pathlib import Path

from kernseal._client import Client
from kernseal._errors import KernsealError, ServiceError
from kernseal._suite import THRESHOLDS, Suite, check_threshold


def _answers(folder: Path) -> dict[str, Path]:
    answers: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "__")) or not (path.is_dir() or path.suffix in (".cu", ".py")):
            continue
        problem = path.name if path.is_dir() else path.stem
        if problem in answers:
            raise ValueError(f"{answers[problem]} and {path} both answer {problem}")
        answers[problem] = path
    if not answers:
        raise ValueError(f"{folder} has no PROBLEM.cu, PROBLEM.py or folder PROBLEM")
    return answers


def _evaluate(options: argparse.Namespace) -> Suite:
    answers = _answers(options.folder)
    with Client(options.server) as client:
        served = {problem.name for problem in client.problems()}
        problems = served if options.all else set(options.problems or answers)
        if unknown := sorted((problems | set(answers)) - served):
            raise ValueError(f"the server has no problem named {', '.join(map(repr, unknown))}")
        chosen = [(problem, path) for problem, path in answers.items() if problem in problems]
        return Suite(client.evaluate_many(chosen, gpu_model=options.gpu_model), problems)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="kernseal-suite", description="Evaluates one answer for each problem, and gives fast_p and one score."
    )
    parser.add_argument("folder", type=Path, help="holds PROBLEM.cu, PROBLEM.py, or folders named PROBLEM")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--problems", nargs="+", metavar="NAME", help="the suite; default: those that have an answer")
    which.add_argument("--all", action="store_true", help="the suite is all of the server's problems")
    parser.add_argument("--p", nargs="+", type=float, default=THRESHOLDS, help="the speedups for fast_p")
    parser.add_argument("--json", action="store_true", help="print one object, with the receipts")
    parser.add_argument("--gpu-model", default="", metavar="NAME", help="needed where the server has several")
    parser.add_argument("--server", metavar="ADDRESS", help="default: $KERNSEAL_SERVER, or else a local server")
    options = parser.parse_args()
    try:
        thresholds = [check_threshold(p) for p in options.p]
        suite = _evaluate(options)
    except (KernsealError, OSError, ValueError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        wrong_call = isinstance(error, ServiceError) and error.code == "INVALID_ARGUMENT"
        return 3 if isinstance(error, KernsealError) and not wrong_call else 2
    except KeyboardInterrupt:
        return 130
    print(suite.json(thresholds) if options.json else suite.table(thresholds))
    return 3 if suite.unjudged else 0


if __name__ == "__main__":
    sys.exit(main())
