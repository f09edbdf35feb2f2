"""Maps the compiler flags of `load_inline` and `load` to our options."""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..report import Report

MAX_DEFINES = 64
MAX_DEFINE_BYTES = 200
DEFINE = re.compile(r"[A-Za-z_]\w*(=[ -\[\]-~]*)?", re.ASCII)

MIN_REGISTERS = 16
MAX_REGISTERS = 255

# Flags whose value may be the next word. Each is spelled with one dash here.
TAKES_VALUE = re.compile(
    r"-([DUILl]|isystem|include|std|arch|code|gencode|gpu-architecture|generate-code|maxrregcount"
    r"|Xptxas|ptxas-options|Xcompiler|compiler-options|Xcudafe|Xlinker|ccbin|t|threads"
    r"|ftz|fmad|prec-div|prec-sqrt|diag-suppress)"
)

# Flags that ask for what is done anyway, or that do not change a kernel.
HARMLESS = re.compile(
    r"-(O[23]?|std=.*|arch=.*|code=.*|gencode=.*|gpu-architecture=.*|generate-code=.*"
    r"|lineinfo|generate-line-info|expt-relaxed-constexpr|(expt-)?extended-lambda|fmad=true"
    r"|ftz=false|prec-(div|sqrt)=true|(Xptxas|ptxas-options)=((-v|--verbose|-O3),?)+"
    r"|(Xcompiler|compiler-options)=((-O\d|-fPIC),?)+|fPIC|g|w|W.*|diag-suppress=.*"
    r"|t=?\d+|threads=.*|l=?(cu\w+|nv\w+|m)|L.*)"
)


def with_values(given: Iterable[str] | str | None) -> Iterator[str]:
    """Each flag as one word, with its value after an equals sign where that was apart."""
    line = given if isinstance(given, str) else " ".join(map(str, given or ()))
    try:
        words = iter(shlex.split(line))
    except ValueError:
        words = iter(line.split())

    for word in words:
        if TAKES_VALUE.fullmatch(one_dash(word)):
            yield f"{word}={next(words, '')}"
        else:
            yield word


def one_dash(flag: str) -> str:
    return flag[1:] if flag.startswith("--") else flag


@dataclass
class Flags:
    """What the flags that have been read ask for."""

    report: Report
    fast_math: bool = False
    max_registers: int = 0
    defines: dict[str, str] = field(default_factory=dict)
    undefined: set[str] = field(default_factory=set)
    include_paths: list[str] = field(default_factory=list)

    def read(self, given: Iterable[str] | str | None) -> None:
        for flag in with_values(given):
            if flag and not self._take(one_dash(flag)):
                self.report.note(f"The compiler flag {flag} was dropped.")

    def _take(self, flag: str) -> bool:
        value = flag[2:].removeprefix("=")
        registers = re.fullmatch(r"-(?:Xptxas=--?)?maxrregcount=(\d{1,9})", flag)

        if flag == "-use_fast_math":
            self.fast_math = True
        elif registers:
            count = int(registers[1])
            self.max_registers = count and min(max(count, MIN_REGISTERS), MAX_REGISTERS)
        elif flag.startswith("-D"):
            self._define(value)
        elif flag.startswith("-U"):
            self.defines.pop(value, None)
            self.undefined.add(value)
        elif flag.startswith("-I"):
            self.include_paths.append(value)
        else:
            return HARMLESS.fullmatch(flag) is not None
        return True

    def _define(self, define: str) -> None:
        self.defines[define.partition("=")[0]] = define

        if not DEFINE.fullmatch(define) or len(define) > MAX_DEFINE_BYTES:
            rule = f"NAME or NAME=VALUE, in {MAX_DEFINE_BYTES} bytes of ASCII with no backslash"
            self.report.refuse("UNSUPPORTED", f"-D takes {rule}, and not {define}")
        if len(self.defines) > MAX_DEFINES:
            self.report.refuse("UNSUPPORTED", f"an extension may have {MAX_DEFINES} -D flags")
