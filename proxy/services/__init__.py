"""What runs beside the relay: the extractor, the webhook, metrics, the log of events, and upkeep."""
