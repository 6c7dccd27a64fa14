"""A session's state, the events that build it, and how a request finds its place in one."""
