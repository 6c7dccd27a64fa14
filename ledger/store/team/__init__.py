"""What a team adds: users, sign-ins, who holds what, and who read what."""
