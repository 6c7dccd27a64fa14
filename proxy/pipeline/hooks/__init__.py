"""What is added to a turn's session before its pin is planned."""
