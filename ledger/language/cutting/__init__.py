"""From the text of a turn to the statements that the user typed."""
