"""Every setting. A flag wins over a `STANDFAST_<KEY>` variable, which wins over `config.toml`."""

import difflib
import os
from collections.abc import Container
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from ledger.prompt import GuardMode
from proxy.home import CONFIG, SetupError, config, home_path

DEFAULT_PORT = 7878

GateMode = Literal["off", "warn", "enforce"]
Way = Literal["desktop", "tmux", "bell", "osc", "off"]


def _url(value: str) -> str:
    value = value.strip()
    parts = urlsplit(value)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("it must be an http:// or https:// URL, such as https://api.openai.com/v1")
    return value


def _listed(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


Url = Annotated[str, AfterValidator(_url)]
Port = Annotated[int, Field(ge=0, le=65535)]
Names = Annotated[list[str], NoDecode, BeforeValidator(_listed)]
File = Annotated[Path, AfterValidator(Path.expanduser)]
_word = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class NamedUpstream(BaseModel, extra="forbid", frozen=True):
    url: Url
    dialects: list[Annotated[str, _word]] = []
    """Requests in these dialects go here unless they name another upstream."""
    carrier: Annotated[Literal["auto", "developer", "system", "user"], _word] = "auto"
    key: SecretStr | None = None
    """The provider's key that a team's server holds for this upstream."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="STANDFAST_", env_ignore_empty=True, extra="forbid", frozen=True
    )

    home: Path = Field(default_factory=home_path)
    host: str = "127.0.0.1"
    port: Port = DEFAULT_PORT
    upstream: Url = "https://api.openai.com/v1"
    upstream_ca: File | None = None
    allowed_origins: Names = []
    admin_token: SecretStr | None = None
    database_url: SecretStr | None = None
    on_error: Annotated[Literal["forward", "refuse"], _word] = "forward"

    mode: Annotated[Literal["pin", "observe"], _word] = "pin"
    carrier: Annotated[Literal["auto", "developer", "system", "user"], _word] = "auto"
    pin_budget: int = Field(default=6000, ge=200)
    context_window: int | None = Field(default=None, ge=1000)
    reminder_tokens: int = Field(default=50_000, ge=0)
    tokenizer: Annotated[Literal["tiktoken", "estimate"], _word] = "tiktoken"
    gate: Annotated[GateMode, _word] = "warn"
    guard: Annotated[GuardMode, _word] = "alert"
    archive: Annotated[Literal["full", "hashes"], _word] = "full"
    retention_days: float = Field(default=30, ge=0)
    webhook_url: Url | None = None
    notify: Annotated[list[Annotated[Way, _word]], NoDecode, BeforeValidator(_listed)] = [
        "desktop",
        "tmux",
        "bell",
    ]
    statusline: bool = True
    secret_alerts: bool = True
    otlp_url: Url | None = None
    otlp_content: bool = False

    policy: File | None = None
    extractor: Annotated[Literal["off", "upstream"], _word] = "off"
    extractor_batch: int = Field(default=10, ge=1)
    extractor_quiet: float = Field(default=600, gt=0)
    extractor_url: Url | None = None
    extractor_model: str = ""
    extractor_key: SecretStr | None = None
    extractor_timeout: float = Field(default=120, gt=0)

    upstream_key: SecretStr | None = None
    upstreams: dict[str, NamedUpstream] = {}
    intercept_port: Port | None = None
    intercept_hosts: Names = []

    team: bool = False
    public_url: Url | None = None
    tls_cert: File | None = None
    tls_key: File | None = None
    tls_hosts: Names = []
    trusted_proxies: Names = []
    rate_limit: int = Field(default=600, ge=0)
    concurrency_limit: int = Field(default=32, ge=0)
    token_grace_seconds: float = Field(default=300, ge=0)
    drain_seconds: float = Field(default=30, ge=0)
    log_format: Annotated[Literal["text", "json"], _word] = "text"

    @property
    def database(self) -> str:
        return self.database_url.get_secret_value() if self.database_url else ""


def load(only: Container[str] | None = None, /, **flags: Any) -> Settings:
    """Read the settings. An error names the one that is wrong, where it was set, and why.

    With `only`, the file's other keys are skipped, so that a fault in them does not stop a command.
    """
    home = home_path()
    flags = {key: value for key, value in flags.items() if value is not None}
    in_environment = {key for key in Settings.model_fields if os.environ.get(f"STANDFAST_{key.upper()}")}
    in_file = {
        key: value
        for key, value in config(home).items()
        if key not in in_environment and (only is None or key in only)
    }
    if "home" in in_file:
        raise SetupError(f"`home` cannot be set in {home / CONFIG}, which lives there. Set STANDFAST_HOME.")
    try:
        values: dict[str, Any] = {**in_file, **flags, "home": home}
        return Settings(**values)
    except SettingsError as error:
        raise SetupError(f"Bad setting: {error}. A table in a variable is written as JSON.") from error
    except ValidationError as error:
        # The value stays out of the message: it may be a credential.
        problem = error.errors()[0]
        key, name = str(problem["loc"][0]), ".".join(map(str, problem["loc"]))
        source = (
            f"--{key.replace('_', '-')}"
            if key in flags
            else home / CONFIG
            if key in in_file
            else f"STANDFAST_{key.upper()}"
        )
        if problem["type"] == "extra_forbidden":
            close = difflib.get_close_matches(name, Settings.model_fields, 1)
            hint = f"Did you mean `{close[0]}`?" if close else "docs/reference.md lists them all."
            raise SetupError(f"Unknown setting `{name}` in {source}. {hint}") from error
        cause = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        raise SetupError(f"Bad setting `{name}` (from {source}): {cause}.") from error
