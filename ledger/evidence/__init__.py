"""What tool calls prove, and which rules they break."""
