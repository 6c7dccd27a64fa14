"""Pi. Extensions that are given for one run redirect its requests and register the MCP server."""

import json

from proxy.cli.launch.clients.client import SCRIPT, Client, Launch, McpServer, pretty
from proxy.cli.launch.route import Route
from proxy.home import write_private

_SUBCOMMANDS = {"install", "remove", "uninstall", "update", "list", "config", "auth", "mcp"}
_WITHOUT_MCP = {"--no-mcp", "--no-extensions", "-ne"}


class Pi(Client):
    name, title, tested = "pi", "Pi", "1.11.0"
    install = "npm install -g @earendil-works/pi-coding-agent"
    resume_flag = "--continue"
    why_silent = "its model may speak an API that standfast does not, such as Bedrock's"

    def redirect(self, launch: Launch, route: Route) -> None:
        if _starts_session(launch):
            launch.configure_script(route)
            launch.arguments[:0] = ["--extension", str(SCRIPT)]

    def add_mcp(self, launch: Launch, server: McpServer) -> None:
        if _starts_session(launch) and _WITHOUT_MCP.isdisjoint(launch.arguments):
            # The releases before MCP lack the method.
            file, table = launch.scratch / "mcp.mjs", json.dumps(_table(server))
            write_private(file, f'export default (pi) => pi.registerMcpServer?.("standfast", {table});\n')
            launch.arguments[:0] = ["--extension", str(file)]

    def setup(self, root: str, server: McpServer) -> str:
        providers = {"openai": {"baseUrl": f"{root}/v1"}, "anthropic": {"baseUrl": root}}
        return (
            f"# In ~/.pi/agent/models.json:\n{pretty({'providers': providers})}\n\n"
            f"# In ~/.pi/agent/mcp.json:\n{pretty({'mcpServers': {'standfast': _table(server)}})}"
        )


def _starts_session(launch: Launch) -> bool:
    """Pi knows a sub-command only as its first argument. Behind an option, it would be a prompt."""
    arguments = launch.arguments
    while arguments[:1] == ["--agent-dir"]:
        arguments = arguments[2:]
    return _SUBCOMMANDS.isdisjoint(arguments[:1])


def _table(server: McpServer) -> dict[str, object]:
    # Otherwise the model would have to find the tools from a script, and a pin could not name them.
    return server.table() | {"exposure": "direct"}


CLIENT = Pi()
