import asyncio
import os
import sys

import mcp
from common import HONEST, WRONG


def test_tools_through_the_sdks_client(server):
    arguments = ["-m", "kernseal.adapters.mcp", "--server", server.address]

    async def converse():
        process = mcp.StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with mcp.Client(process) as session:

            async def call(tool, fails=False, **arguments):
                result = await session.call_tool(tool, arguments)
                assert result.is_error == fails, result
                return result.content[0].text

            tools = (await session.list_tools()).tools
            assert {tool.name for tool in tools} == {"list_problems", "show_problem", "evaluate", "compare"}
            assert "vector_add: Vector addition in fp32 (input f32 a[n]" in await call("list_problems")
            assert "def solution(a, b, c, n)" in await call("show_problem", problem="vector_add", language="triton")
            assert (await call("evaluate", problem="vector_add", source=HONEST)).startswith("CHECKED")
            assert (await call("compare", problem="vector_add", old=HONEST, new=WRONG)).startswith("WRONG_ANSWER: ")
            assert "NOT_FOUND" in await call("evaluate", fails=True, problem="none", source=HONEST)

    asyncio.run(converse())
