"""The MCP server, through the client of the MCP SDK."""

import asyncio
import os
import sys

import mcp
from common import HONEST, WRONG


async def call_tool(session, tool, fails=False, **arguments):
    result = await session.call_tool(tool, arguments)

    assert result.is_error == fails, result
    return result.content[0].text


def test_tools_through_the_sdks_client(server):
    process = mcp.StdioServerParameters(
        command=sys.executable,
        args=["-m", "kernseal.adapters.mcp", "--server", server.address],
        env=dict(os.environ),
    )

    async def use_every_tool():
        async with mcp.Client(process) as session:
            listing = await session.list_tools()
            names = {tool.name for tool in listing.tools}
            assert names == {
                "list_problems",
                "show_problem",
                "evaluate",
                "compile_only",
                "machine_code",
                "profile",
                "sanitize",
                "compare",
                "compare_tensors",
            }

            text = await call_tool(session, "list_problems")
            assert "vector_add: Vector addition in fp32 (input f32 a[n]" in text

            text = await call_tool(session, "show_problem", problem="vector_add", language="triton")
            assert "def solution(a, b, c, n)" in text

            text = await call_tool(
                session, "evaluate", problem="vector_add", source=HONEST, practice=True
            )
            assert "on the practice cases" in text

            # A toolkit need not have a disassembler.
            text = await call_tool(session, "machine_code", problem="vector_add", source=HONEST)
            assert "FADD" in text or "has no nvdisasm" in text

            text = await call_tool(session, "evaluate", problem="vector_add", source=HONEST)
            assert text.startswith("CHECKED")

            text = await call_tool(session, "compare", problem="vector_add", old=HONEST, new=WRONG)
            assert text.startswith("WRONG_ANSWER: ")

            for tool in ("profile", "sanitize"):
                text = await call_tool(session, tool, problem="vector_add", source=HONEST)
                assert text.startswith("CHECKED") and "it needs a GPU" in text

            interface = {"tensors": "f32 a[n], f32 b[n] -> f32 c[n]", "shapes": ["n=9"]}
            text = await call_tool(session, "compare_tensors", old=HONEST, new=WRONG, **interface)
            assert text.startswith("WRONG_ANSWER: ")

            sides = {"old": HONEST, "new": HONEST.replace("a[i] +", "1.001f * a[i] +")}
            for tolerance, outcome in ((0, "WRONG_ANSWER"), (0.1, "CHECKED")):
                arguments = {**sides, **interface, "tolerance": tolerance}
                assert (await call_tool(session, "compare_tensors", **arguments)).startswith(
                    outcome
                )

            text = await call_tool(session, "evaluate", fails=True, problem="none", source=HONEST)
            assert "NOT_FOUND" in text

    asyncio.run(use_every_tool())
