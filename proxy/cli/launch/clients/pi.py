"""Pi. It takes an extension for one run, and does not speak MCP."""

from proxy.cli.launch.clients.client import SCRIPT, Client, Launch, McpServer, pretty
from proxy.cli.launch.route import Route

_SUBCOMMANDS = {"install", "remove", "uninstall", "update", "list", "config"}


class Pi(Client):
    name, title, tested = "pi", "Pi", "0.73.1"
    install = "npm install -g @mariozechner/pi-coding-agent"
    resume_flag = "--continue"
    why_silent = "its model may speak an API that standfast does not, such as Gemini's or Bedrock's"

    def redirect(self, launch: Launch, route: Route) -> None:
        if not _SUBCOMMANDS & set(launch.arguments[:1]):
            launch.configure_script(route)
            launch.arguments[:0] = ["--extension", str(SCRIPT)]

    def setup(self, root: str, server: McpServer) -> str:
        providers = {"openai": {"baseUrl": f"{root}/v1"}, "anthropic": {"baseUrl": root}}
        return f"# In ~/.pi/agent/models.json:\n{pretty({'providers': providers})}"


CLIENT = Pi()
