"""Launches an agent through the proxy, without touching its configuration."""
