"""`standfast demo`: the real proxy and the real `openai` SDK, with a scripted model in place of a real one."""
