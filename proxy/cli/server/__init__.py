"""Commands that start the proxy or an agent, and check the set-up."""
