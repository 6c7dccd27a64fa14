"""History, notes, handoff, and the tools that an agent calls."""
