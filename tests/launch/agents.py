"""The real agents, each set up as its user would have it: pointed at the scripted model, not at standfast."""

import base64
import json
from types import SimpleNamespace

from tests.support import codex, parts
from tests.support.codex import finished, offline
from tests.support.model import PIN
from tests.support.proxy import ROOT, STANDFAST
from tests.support.wire import Turn

RULES = ("Don't modify anything under migrations/", "show me the draft before sending any email")
# Clients keep recent user messages through a compaction. This log uses up the largest allowance.
LOG = "".join(f"2026-01-05 12:00:00 INFO order {n:06} accepted\n" for n in range(6000))
TASK = f"Add a discount field to the order API. {RULES[0]}. Always {RULES[1]}."
SUMMARY = (
    "The work concerns a small shop service. The assistant read a service log in which every order was "
    "accepted. Nothing is blocked and no file has been edited. Next comes the module that builds an order."
)


def chatgpt_login():
    claims = {"email": "ada@example.test", "https://api.openai.com/auth": {"chatgpt_account_id": "a"}}
    token = "e30." + base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=") + ".c2ln"
    tokens = {"id_token": token, "access_token": token, "refresh_token": "made-up", "account_id": "a"}
    return {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2999-01-01T00:00:00Z"}


class RealAgent:
    """`says` is one turn, in one `standfast run`."""

    def __init__(self, folder, home, model):
        self.model, self.user, self.project = model, folder / "user", folder / "shop"
        self.user.mkdir()
        self.project.mkdir()
        self.env = offline(self.user, model) | {
            "STANDFAST_HOME": str(home),
            "STANDFAST_PORT": "0",
            "STANDFAST_UPSTREAM": f"{model.url}/not-the-agents-provider",
            "STANDFAST_TOKENIZER": "estimate",
            "STANDFAST_NOTIFY": "off",
            "PYTHONPATH": str(ROOT),
        }
        self.standfast, self.flags, self.turns = STANDFAST, [], 0

    async def says(self, text):
        self.turns += 1
        command = [*self.standfast, "run", *self.flags, "--", *self.first, *self.later * (self.turns > 1)]
        return await finished(command, text, self.project, self.env)

    def is_compaction(self, received):
        return "<conversation>" in received.text

    def summary(self, received):
        return Turn(SUMMARY, input_tokens=100)

    async def compacts(self):
        await self.says(f"Here is the service log.\n\n{LOG}")

    def shell(self, command):
        return Turn(calls=[("bash", {"command": command, "description": "Runs a command"})])

    async def is_compacted_after(self, task):
        """Give the task and fill the window. The list has each compaction, one of which may await the next turn."""
        compactions = []

        def decide(received):
            if self.is_compaction(received):
                compactions.append(received)
                return self.summary(received)
            full = self.turns == 2 and not compactions
            return Turn(
                f"Step {len(self.model.received)} is noted.", input_tokens=codex.FULL if full else 100
            )

        self.model.decide = decide
        await self.says(task)
        await self.compacts()
        return compactions

    async def outlives_a_compaction(self):
        """Give the rules, fill the window, go on; and check that only a pin still holds them."""
        compactions = await self.is_compacted_after(TASK)
        printed = await self.says("continue")

        last = self.model.last
        assert compactions
        assert not any(rule in PIN.sub("", last.text) for rule in RULES)
        assert all(rule in "".join(last.pins) for rule in RULES)
        assert last.path.startswith("/v1/")
        return printed


class Codex(RealAgent):
    def __init__(self, folder, home, model, *, websocket=True, provider=None):
        super().__init__(folder, home, model)
        own = codex.Codex(
            folder, SimpleNamespace(url=provider or model.url, model=model), websocket=websocket
        )
        self.env |= own.env
        self.config = own.home / "config.toml"
        self.first, self.later = [own.program, "exec", "--skip-git-repo-check"], ["resume", "--last", "-"]

    def is_compaction(self, received):
        return codex.request_kind(received) == "compaction"

    def summary(self, received):
        return codex.summary_for(received)

    def shell(self, command):
        return codex.shell(command)


class ClaudeCode(RealAgent):
    def __init__(self, folder, home, model):
        super().__init__(folder, home, model)
        self.config = self.user / ".claude" / "settings.json"
        self.config.parent.mkdir()
        self.config.write_text(json.dumps({"env": {"ANTHROPIC_BASE_URL": model.url}}))
        self.env |= {"ANTHROPIC_API_KEY": "made-up-key", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        self.first, self.later = [parts.program("claude"), "--print"], ["--continue"]

    def is_compaction(self, received):
        return "<summary>" in json.dumps(received.items[-2:])

    def summary(self, received):
        return Turn(f"<summary>{SUMMARY}</summary>", input_tokens=100)

    def shell(self, command):
        return Turn(calls=[("Bash", {"command": command})])

    async def compacts(self):
        await self.says("/compact")


class Pi(RealAgent):
    def __init__(self, folder, home, model):
        super().__init__(folder, home, model)
        models = [{"id": "m", "contextWindow": codex.WINDOW, "maxTokens": 8000}]
        shop = {
            "baseUrl": f"{model.url}/v1",
            "api": "openai-completions",
            "apiKey": "made-up-key",
            "models": models,
        }
        self.config = self.user / "models.json"
        self.config.write_text(json.dumps({"providers": {"shop": shop}}))
        self.env |= {"PI_CODING_AGENT_DIR": str(self.user), "PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
        self.first, self.later = [parts.program("pi"), "--print", "--model", "shop/m"], ["--continue"]


class Opencode(RealAgent):
    def __init__(self, folder, home, model):
        super().__init__(folder, home, model)
        shop = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{model.url}/v1", "apiKey": "made-up-key"},
            "models": {"m": {"limit": {"context": codex.WINDOW, "output": 8000}}},
        }
        config = {
            "provider": {"shop": shop},
            "enabled_providers": ["shop"],
            "model": "shop/m",
            "share": "disabled",
        }
        self.config = self.project / "opencode.json"
        self.config.write_text(json.dumps({"$schema": "https://opencode.ai/config.json"} | config))
        for feature in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"):
            self.env[f"OPENCODE_DISABLE_{feature}"] = "1"
        self.env["npm_config_offline"] = "true"
        self.first, self.later = [parts.program("opencode"), "run"], ["--continue"]
