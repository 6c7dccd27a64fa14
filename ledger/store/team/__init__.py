"""What a team adds: its users, their sign-ins, and the record of who read what."""
