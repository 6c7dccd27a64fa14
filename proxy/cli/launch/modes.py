"""The guard and the gate that `standfast run` asks for, on behalf of its own agent."""

from collections.abc import Iterator, Mapping

from proxy.home import SetupError
from proxy.pipeline.modes import GATE_MODES, GUARD_MODES
from proxy.settings import Settings

Modes = Mapping[str, str]

MODES: dict[str, tuple[str, ...]] = {"guard": GUARD_MODES, "gate": GATE_MODES}
"""Each from the mildest to the strictest."""


def asked_for(settings: Settings) -> Modes:
    """Those that a flag, a variable or the file sets. The proxy's own hold for the rest."""
    return {key: getattr(settings, key) for key in MODES if key in settings.model_fields_set}


def check(asked: Modes, server: Modes, *, team: bool, flagged: bool) -> Iterator[str]:
    """Gives what the user should know of how the server will treat these modes. Raises if it cannot honour them."""
    if not asked:
        return
    if not server.get("guard"):
        remedy = "Ask an admin to upgrade it." if team else "Stop it and its agents, and run this again."
        problem = (
            f"The running proxy is of an older release, and cannot give one agent {named(asked)}. {remedy}"
        )
        # A gate in the environment or the file did not stop `run` in that release, and may be the proxy's own.
        if flagged or "guard" in asked:
            raise SetupError(problem)
        yield problem
        return
    if asked.get("gate") == "enforce" and server["mode"] == "observe":
        yield 'The proxy has mode = "observe" and adds no pin, so gate enforce will only warn.'
    milder = {
        key: mode for key, mode in asked.items() if MODES[key].index(mode) < MODES[key].index(server[key])
    }
    if milder:
        yield f"This agent gets {named(milder)}, where the proxy has {named({key: server[key] for key in milder})}."
    if team and "guard" in milder:
        yield f"The team's rules keep guard {server['guard']}."


def named(modes: Modes) -> str:
    return " and ".join(f"{key} {mode}" for key, mode in modes.items())
