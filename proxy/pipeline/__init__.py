"""The one way through for a model request, whatever its transport. Start at `pipeline.py`."""
