"""What a new turn does to the entries that stand. `finding` is the way in."""
