"""kernseal-mcp: an MCP server over stdio. Its tools take source text, and never read a file."""

import argparse
import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from kernseal import AsyncClient, Interface, KernsealError, Language, Problem
from kernseal._prompt import declaration

try:
    from mcp.server import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError as error:
    raise ImportError(
        "the MCP server needs the package mcp, version 2: install kernseal[mcp]"
    ) from error

_EXIT_INTERRUPTED = 130

_INSTRUCTIONS = (
    "Scores GPU kernels. "
    "Read a problem with show_problem, then evaluate a kernel for it, and improve it."
)
_EVALUATE_DESCRIPTION = (
    "Checks a kernel and times it against the problem's baseline. "
    "The source is the text of a whole file. "
    "In a competition, each call spends an attempt, even with check_only. "
    "With practice it spends none, and checks only the small public cases."
)
_LISTING_LINES = 1000

_COMPARE_DESCRIPTION = (
    "Checks two kernels and times the new against the old. Each is the text of a whole file."
)


def make_server(client: AsyncClient) -> MCPServer:
    """An MCP server whose tools call `client`, which stays the caller's to close.

    A failed call becomes a tool error, with its cause.
    """
    server = MCPServer("kernseal", instructions=_INSTRUCTIONS, log_level="WARNING")

    # The model reads each tool's description, or else its docstring.
    @server.tool(structured_output=False)
    async def list_problems() -> str:
        """Lists the problems, with their tensors."""
        with _errors_shown_to_model():
            problems = await client.problems()
            return "\n".join(_summary(problem) for problem in problems)

    @server.tool(structured_output=False)
    async def show_problem(problem: str, language: Language = "plan") -> str:
        """Gives a problem's statement, tensors, rule, submission format and starter.

        The language is "plan" (CUDA device code), "cuda" (with a host launcher), "load_inline"
        (CUDA in a Python file, beside PyTorch), "triton", "gluon" or "tilelang".
        """
        with _errors_shown_to_model():
            found = await client.problem(problem)
            prompt = found.prompt(language)

        if language in found.languages:
            return prompt
        offered = " or ".join(found.languages)
        return f"This service cannot run {language} at present. Ask for {offered}.\n\n{prompt}"

    @server.tool(description=_EVALUATE_DESCRIPTION, structured_output=False)
    async def evaluate(
        problem: str, source: str, check_only: bool = False, practice: bool = False
    ) -> str:
        with _errors_shown_to_model():
            verdict = await client.evaluate(
                problem, source, check_only=check_only, practice=practice
            )
            return verdict.feedback

    @server.tool(structured_output=False)
    async def compile_only(problem: str, source: str, architecture: str = "") -> str:
        """Gives a kernel's errors, registers and spills, and runs nothing.

        The architecture is sm_80, sm_86, sm_89, sm_90, sm_100 or sm_120. Without one, it is that
        of the service's GPU.
        """
        with _errors_shown_to_model():
            verdict = await client.evaluate(
                problem, source, compile_only=True, architecture=architecture
            )
            return verdict.feedback

    @server.tool(structured_output=False)
    async def machine_code(problem: str, source: str, architecture: str = "") -> str:
        """Gives the SASS that a kernel compiles to, and runs nothing. A long listing is cut."""
        with _errors_shown_to_model():
            verdict = await client.evaluate(
                problem, source, compile_only=True, architecture=architecture, want_sass=True
            )
            return _cut_listing(verdict.proto.feedback.sass) or verdict.feedback

    @server.tool(structured_output=False)
    async def profile(problem: str, source: str) -> str:
        """Evaluates a kernel, and says from the GPU's counters what slows it, and on which line."""
        with _errors_shown_to_model():
            verdict = await client.evaluate(problem, source, want_profile=True)
            return verdict.feedback

    @server.tool(structured_output=False)
    async def sanitize(problem: str, source: str) -> str:
        """Checks a kernel, and names the line of any stray access, race or unwritten read."""
        with _errors_shown_to_model():
            verdict = await client.evaluate(problem, source, check_only=True, want_sanitizer=True)
            return verdict.feedback

    @server.tool(description=_COMPARE_DESCRIPTION, structured_output=False)
    async def compare(problem: str, old: str, new: str) -> str:
        with _errors_shown_to_model():
            verdict = await client.compare(problem, old, new)
            return verdict.feedback

    @server.tool(structured_output=False)
    async def compare_tensors(
        tensors: str, shapes: list[str], old: str, new: str, tolerance: float = 0.0
    ) -> str:
        """Compares two kernels that belong to no problem. The old one is the reference.

        The tensors are such as "f32 x[m, n] strides[1, m], eps = 1e-5 -> f32 y[m]", and each shape
        such as "m=4096, n=1024". The tolerance is relative, and 0 takes that of the output's type.
        """
        with _errors_shown_to_model():
            verdict = await client.compare(Interface(tensors, shapes, tolerance), old, new)
            return verdict.feedback

    return server


def _cut_listing(sass: str) -> str:
    """Without the padding, which is most of its characters."""
    lines = [" ".join(line.split()) for line in sass.splitlines() if line.strip()]
    if len(lines) > _LISTING_LINES:
        lines[_LISTING_LINES:] = [f"({len(lines) - _LISTING_LINES} more lines)"]
    return "\n".join(lines)


def _summary(problem: Problem) -> str:
    tensors = [f"{tensor.role} {declaration(tensor)}" for tensor in problem.proto.tensors]
    return f"{problem.name}: {problem.title} ({', '.join(tensors)})"


@contextmanager
def _errors_shown_to_model() -> Iterator[None]:
    """The SDK hides the text of any exception but a ToolError."""
    try:
        yield
    except (KernsealError, ValueError) as error:
        raise ToolError(str(error)) from error


async def _serve(address: str | None) -> None:
    async with AsyncClient(address) as client:
        server = make_server(client)
        await server.run_stdio_async()


def main() -> None:
    """Serves until standard input ends, or until an interrupt."""
    parser = argparse.ArgumentParser(
        prog="kernseal-mcp", description="Serves kernseal's tools over MCP, on stdio."
    )
    parser.add_argument(
        "--server", metavar="ADDRESS", help="default: $KERNSEAL_SERVER, or else a local server"
    )
    options = parser.parse_args()

    try:
        asyncio.run(_serve(options.server))
    except KeyboardInterrupt:
        sys.exit(_EXIT_INTERRUPTED)


if __name__ == "__main__":
    main()
