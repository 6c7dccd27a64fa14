"""Read tool calls and their results, whatever the harness. Nothing here raises on any input."""

from rewriters.tools.calls import can_run_commands, read_call, read_question
from rewriters.tools.results import read_result

__all__ = ["can_run_commands", "read_call", "read_question", "read_result"]
