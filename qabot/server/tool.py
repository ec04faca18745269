"""The MCP server, with its one tool."""

from typing import Annotated, Any

import msgspec
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import Field

import qabot
from qabot.errors import QabotError
from qabot.ranking.reply import Reply
from qabot.server import limits
from qabot.server.service import Service

DESCRIPTION = (
    "Find the answer to a question in the FAQ. Ask one question at a time, in the user's own words. Returns the FAQ's "
    "own text with a confidence, or says that the FAQ has no answer: then say so, and do not make one up."
)


def make_mcp(service: Service) -> MCPServer:
    async def ask(
        question: Annotated[limits.Question, Field(description="The question.")],
        top_k: limits.TopK = 3,
        where: limits.Where | None = None,
    ) -> CallToolResult:
        try:
            reply = await service.ask(question, top_k, None, limits.filters(where))
        except (QabotError, limits.Unavailable) as error:
            raise ToolError(str(error)) from None
        content: dict[str, Any] = msgspec.to_builtins(reply)
        if not reply.answered:  # an agent would take a near miss for an answer
            content["results"] = []
        return CallToolResult(content=[TextContent(type="text", text=_in_words(reply))], structured_content=content)

    filters = f" `where` can filter by: {', '.join(service.fields)}." if service.fields else ""
    server = MCPServer("qabot", version=qabot.__version__, log_level="ERROR", subscriptions=False)
    hints = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    server.add_tool(ask, title="Ask the FAQ", description=DESCRIPTION + filters, annotations=hints)
    return server


def _in_words(reply: Reply) -> str:
    if not reply.answered:
        return "No answer: the FAQ does not cover this question."
    shown = reply.results[: 2 if reply.ambiguous else 1]
    answers = [f"Answer {each.id} (confidence {each.confidence:.0%}):\n{each.answer}" for each in shown]
    return "\n\n".join(["Two answers are about equally likely. Ask which is meant."] * (len(shown) > 1) + answers)
