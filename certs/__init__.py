"""The local certificate authority. Keys live in the home folder, never here."""
