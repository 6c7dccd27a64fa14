"""The real Gemini CLI, set up as its user would have it: pointed at the scripted model, not at standfast."""

import json

from aiohttp import web

from tests.launch.agents import SUMMARY, RealAgent
from tests.support import parts
from tests.support.wire import Turn

QUIET = {
    "telemetry": {"enabled": False},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "tools": {"useRipgrep": False},
}
FULL = 900_000


class GeminiCli(RealAgent):
    def __init__(self, folder, home, model, sign_in="gemini-api-key"):
        super().__init__(folder, home, model)
        self.config = self.user / ".gemini" / "settings.json"
        self.config.parent.mkdir()
        self.config.write_text(json.dumps(QUIET | {"security": {"auth": {"selectedType": sign_in}}}))
        self.env |= {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_FORCE_FILE_STORAGE": "true"}
        self.env |= {"GEMINI_API_KEY": "made-up-key", "GOOGLE_GEMINI_BASE_URL": model.url}
        self.first, self.later = [parts.program("gemini"), "--yolo"], ["--resume", "latest"]
        self.turn_requests, self.compactions, self.script = [], [], []
        model.decide, model.handler = self.decide, self.handle

    async def handle(self, request):
        if request.path.endswith(":countTokens"):
            return web.json_response({"totalTokens": 100})
        if request.path.endswith(":loadCodeAssist"):
            return web.json_response({"currentTier": {"id": "free-tier"}, "cloudaicompanionProject": "shop"})
        return await self.model.answer(request)

    def decide(self, received):
        """A turn gets the next of `script`. The router gets its choice of model."""
        if "tools" in received.request:
            self.turn_requests.append(received)
            return self.script.pop(0) if self.script else f"Step {len(self.turn_requests)} is noted."
        if "<state_snapshot>" in json.dumps(received.items[-1]):
            self.compactions.append(received)
            return f"<state_snapshot>\n{SUMMARY}\n</state_snapshot>"
        choice = {"reasoning": "It is simple.", "model_choice": "flash"}
        return json.dumps(choice | {"complexity_reasoning": "It is simple.", "complexity_score": 1})

    async def turn(self, text, *script):
        self.script += script
        printed = await self.says(text)
        assert not self.script, printed
        return printed

    def shell(self, command, tokens=100):
        return Turn(calls=[("run_shell_command", {"command": command})], input_tokens=tokens, thinks=True)
