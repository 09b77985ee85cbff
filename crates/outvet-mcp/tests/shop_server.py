"""A server on the official SDK, which speaks both revisions. With the argument `http` it serves HTTP."""

import socket
import sys
from typing import Annotated, Any

import anyio
import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from pydantic import Field

server = MCPServer("shop", log_level="ERROR")
refunds = []
cancellations = anyio.Semaphore(0)


@server.tool()
def get_order(order_id: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Order"})]) -> dict[str, Any]:
    return {"id": order_id, "paid": 900}


@server.tool()
async def refund(order_id: str, amount: int, context: Context) -> str:
    refunds.append(amount)
    await context.report_progress(amount)
    return f"Refunded {amount} of {order_id}."


@server.tool()
def list_refunds() -> list[int]:
    return refunds


@server.tool()
async def hang(context: Context) -> None:
    try:
        await context.report_progress(0)
        await anyio.sleep_forever()
    finally:
        cancellations.release()


@server.tool()
async def announce_cancellation(context: Context) -> None:
    await cancellations.acquire()
    await context.notify_tools_changed()


if __name__ == "__main__":
    if sys.argv[1:] == ["http"]:
        listener = socket.create_server(("127.0.0.1", 0))
        print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", file=sys.stderr, flush=True)
        config = uvicorn.Config(server.streamable_http_app(), log_level="error", timeout_graceful_shutdown=0)
        uvicorn.Server(config).run([listener])
    else:
        server.run()
