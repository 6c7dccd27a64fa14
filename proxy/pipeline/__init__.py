"""The one way through for a model request, whatever its transport.

read → place → record → plan pins → splice → (the relay forwards and taps) → record
"""
