"""`standfast demo`: the real proxy, between a small agent and a scripted model."""
