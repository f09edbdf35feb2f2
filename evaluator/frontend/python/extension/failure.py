"""Turns the log of a failed build into a fault at a line of the submission.

No message has a path of this machine, or tells whether a file outside the submission exists.
"""

import ctypes
import re
from dataclasses import dataclass, field
from typing import NoReturn

from ..report import NOWHERE, Location, Outcome, Report, cut
from . import lines, missing
from .sources import OWN

# Later errors mostly follow from the first, and a log goes into a model's prompt.
ERRORS_SHOWN = 5
SHOWN_LINE_CHARACTERS = 400

ERROR = re.compile(
    r"(?P<file>[^\s:(]+)(?:\((?P<cuda_line>\d+)\)|:(?P<line>\d+)(?::\d+)?): "
    r"(?:fatal |catastrophic )?error[^:]*: (?P<message>.*)"
)
PTXAS_ERROR = re.compile(r"ptxas.*\b(?:error|fatal)\s*: (.*)")
# A line that tells where a template or a macro was used. g++ writes some before the error.
USED_AT = re.compile(r"at line (?P<line>\d+) of (?P<file>\S+)")
EXPANDED_AT = re.compile(r"(?P<file>[^\s:]+):(?P<line>\d+):\d+: note: in expansion of macro")
REQUIRED_AT = re.compile(r"(?P<file>[^\s:]+):(?P<line>\d+):\d+: +required from")

FAILED_INCLUDE = re.compile(
    r'open source file "(?P<quoted>[^"]*)"'
    r"|^(?P<plain>.*): (?:No such file|Permission denied|Operation not|Not a dir|Is a dir)"
)
ABSOLUTE_FOLDER = re.compile(r"(?<![\w.)\]])/(?:[\w.+-]+/)+")

UNDEFINED_SYMBOL = re.compile(r"(?:undefined|hidden) (?:symbol:? |reference to )[`']?([^'\n]+)")
DEFINED_TWICE = re.compile(r"multiple definition of [`']([^'\n]+)")


# Ends each line that `load_inline` has made from its `functions`.
FROM_FUNCTIONS = "// from `functions`"

TWO_MODULES = "there are two PYBIND11_MODULEs: `functions` makes one too"
# g++ may offer a name of ours for one that it does not know.
OUR_SUGGESTION = re.compile(r"; did you mean '(PyInit_|kernseal)[^']*'\?")

# What answers often use without the header that declares it.
FORGOTTEN_HEADERS = {
    r"C10_CUDA_(KERNEL_LAUNCH_)?CHECK": "c10/cuda/CUDAException.h",
    r"(Optional)?CUDAGuard": "c10/cuda/CUDAGuard.h",
    r"getCurrentCUDAStream|getCurrentDeviceProperties|AT_CUDA_CHECK": "ATen/cuda/CUDAContext.h",
}


@dataclass
class Error:
    message: str
    # Where it is, and then where that code was used from, in the build's files and others.
    places: list[Location] = field(default_factory=list)
    detail: str = ""


def parse(log: str) -> list[Error]:
    errors: list[Error] = []
    required_at: list[Location] = []

    for line in log.splitlines():
        if found := ERROR.match(line):
            place = (found["file"], int(found["cuda_line"] or found["line"]))
            errors.append(Error(found["message"], [place, *required_at]))
            required_at = []
        elif found := PTXAS_ERROR.match(line):
            errors.append(Error(f"ptxas: {found[1]}"))
        elif found := REQUIRED_AT.match(line):
            required_at.append((found["file"], int(found["line"])))
        elif errors and (found := USED_AT.search(line) or EXPANDED_AT.match(line)):
            errors[-1].places.append((found["file"], int(found["line"])))
        elif errors and line.strip().startswith("argument types are:"):
            errors[-1].detail = errors[-1].detail or line.strip()
    return errors


def demangled(symbol: str) -> str:
    demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    demangle.restype = ctypes.c_char_p

    name: bytes | None = demangle(symbol.encode(), None, None, None)
    return name.decode() if name and symbol.startswith("_Z") else symbol


def presentable(message: str) -> str:
    if found := FAILED_INCLUDE.search(message):
        allowed = "its own files, PyTorch's, the CUDA toolkit's and the standard headers"
        header = found["quoted"] or found["plain"]
        return f'cannot include "{header}": an extension can include only {allowed}'
    if re.match(r"redefinition of .*PyInit_", message):
        return TWO_MODULES

    message = OUR_SUGGESTION.sub("", message)
    return cut(ABSOLUTE_FOLDER.sub("", message), SHOWN_LINE_CHARACTERS)


class Failure:
    def __init__(
        self, report: Report, submitted: dict[str, bytes], sources: dict[str, str]
    ) -> None:
        """`sources` has the answer's own files of the build."""
        self._report = report
        self._submitted = submitted
        self._sources = sources
        self._python_files = {
            name: data.decode(errors="replace")
            for name, data in submitted.items()
            if name.endswith(".py")
        }

    def refuse(self, log: str) -> NoReturn:
        # The assembler's own words would say whether a file that it could not embed exists.
        if "Assembler messages" in log:
            self._refuse([Error("the host code has inline assembly that does not assemble")])

        errors = parse(re.sub("[‘’]", "'", log)) or [self._link_error(log)]
        straight = [error.message.replace("'", '"') for error in errors]
        lacking = missing.what_we_lack(straight, "\n".join(self._sources.values()))
        self._refuse(errors, lacking)

    def _refuse(self, errors: list[Error], lacking: str | None = None) -> NoReturn:
        outcome: Outcome = "COMPILE_ERROR"
        message = presentable(errors[0].message)
        message += self._advice(errors[0])
        blamed = errors[0]

        if lacking:
            outcome = "UNSUPPORTED"
            message = f"{lacking} is not supported in an extension"
            name = re.split(r"[ :]", lacking)[-1]
            uses = Error("", self._places_of(rf"\b{name}\b"))
            blamed = next((error for error in errors if name in error.message), uses)

        log = "".join(map(self._described, errors[:ERRORS_SHOWN]))
        if len(errors) > ERRORS_SHOWN:
            log += f"and {len(errors) - ERRORS_SHOWN} more errors\n"

        location = self._locate(blamed)
        self._report.refuse(outcome, message, location, log=log, exact=location != NOWHERE)

    def _advice(self, error: Error) -> str:
        """For the commonest mistakes."""
        place = self._own_place(error)
        if place is None:
            return ""
        line = self._quoted(place)

        if line.endswith(FROM_FUNCTIONS) and "not declared" in error.message:
            return ". Each name in `functions` needs a declaration in `cpp_sources`"

        has_cuda_header = re.search(r"include\s*.(ATen|c10)/cuda/", self._sources[place[0]])
        for pattern, header in FORGOTTEN_HEADERS.items():
            if re.search(pattern, line) and not has_cuda_header:
                return f". Include <{header}>"
        return ""

    def _quoted(self, place: Location) -> str:
        file, line = place
        return "".join(self._sources[file].split("\n")[line - 1 : line]).strip()

    def _link_error(self, log: str) -> Error:
        if found := UNDEFINED_SYMBOL.search(log):
            name = demangled(found[1].strip())
            message = f"{name} is declared, and no source defines it with these parameters"
        elif found := DEFINED_TWICE.search(log):
            name = demangled(found[1])
            message = f"{name} is defined twice"
        else:
            return Error(
                log.strip().partition("\n")[0].removeprefix("error: ") or "the compiler failed"
            )

        if name.startswith("PyInit_"):
            message = TWO_MODULES
            name = "PYBIND11_MODULE"
        plain_name = re.split(r"[ :]", re.split(r"[(<\[]", name)[0])[-1]
        return Error(message, self._places_of(rf"\b{re.escape(plain_name)}\b"))

    def _places_of(self, pattern: str) -> list[Location]:
        return [
            (file, number)
            for file, text in self._sources.items()
            for number, line in enumerate(text.split("\n"), start=1)
            if re.search(pattern, line.partition("//")[0])
        ]

    def _own_place(self, error: Error) -> Location | None:
        places = [(file.removeprefix("./"), line) for file, line in error.places]
        return next((place for place in places if place[0] in self._sources), None)

    def _locate(self, error: Error) -> Location:
        place = self._own_place(error)
        if place is None or self._quoted(place).endswith(FROM_FUNCTIONS):
            return NOWHERE
        file, line = place

        name = file.removeprefix(f"{OWN}/")
        if self._submitted.get(name) == self._sources[file].encode():
            return name, line
        return lines.origin(self._sources[file], line, self._python_files)

    def _described(self, error: Error) -> str:
        file, line = self._locate(error)
        text = f"{file}:{line}: " if file else ""
        text += f"error: {presentable(error.message)}\n"

        if place := self._own_place(error):
            text += f"  {cut(self._quoted(place), SHOWN_LINE_CHARACTERS)}\n"
        if error.detail:
            text += f"  {presentable(error.detail)}\n"
        return text
