"""kernseal-mcp: an MCP server over stdio. Its tools take source text, and never read a file."""

import argparse
import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from kernseal import AsyncClient, KernsealError, Language, Problem
from kernseal._prompt import declaration

try:
    from mcp.server import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError as error:
    raise ImportError("the MCP server needs the package mcp, version 2: install kernseal[mcp]") from error

_INSTRUCTIONS = "Scores GPU kernels. Read a problem with show_problem, then evaluate a kernel for it, and improve it."


def make_server(client: AsyncClient) -> MCPServer:
    server = MCPServer("kernseal", instructions=_INSTRUCTIONS, log_level="WARNING")

    @server.tool(structured_output=False)
    async def list_problems() -> str:
        """Lists the problems, with their tensors."""
        with _reported():
            return "\n".join(map(_summary, await client.problems()))

    @server.tool(structured_output=False)
    async def show_problem(problem: str, language: Language = "plan") -> str:
        """Gives a problem's statement, tensors, rule, submission format and starter.

        The language is "plan" (CUDA device code), "cuda" (with a host launcher) or "triton".
        """
        with _reported():
            return (await client.problem(problem)).prompt(language)

    @server.tool(structured_output=False)
    async def evaluate(problem: str, source: str, check_only: bool = False) -> str:
        """Checks a kernel and times it against the problem's baseline. The source is the text of a whole file."""
        with _reported():
            return (await client.evaluate(problem, source, check_only=check_only)).feedback

    @server.tool(structured_output=False)
    async def compare(problem: str, old: str, new: str) -> str:
        """Checks two kernels and times the new against the old. Each is the text of a whole file."""
        with _reported():
            return (await client.compare(problem, old, new)).feedback

    return server


def _summary(problem: Problem) -> str:
    tensors = ", ".join(f"{tensor.role} {declaration(tensor)}" for tensor in problem.proto.tensors)
    return f"{problem.name}: {problem.title} ({tensors})"


@contextmanager
def _reported() -> Iterator[None]:
    """The SDK hides the text of any other exception from the model."""
    try:
        yield
    except (KernsealError, ValueError) as error:
        raise ToolError(str(error)) from error


async def _serve(address: str | None) -> None:
    async with AsyncClient(address) as client:
        await make_server(client).run_stdio_async()


def main() -> None:
    parser = argparse.ArgumentParser(prog="kernseal-mcp", description="Serves kernseal's tools over MCP, on stdio.")
    parser.add_argument("--server", metavar="ADDRESS", help="default: $KERNSEAL_SERVER, or else a local server")
    try:
        asyncio.run(_serve(parser.parse_args().server))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
