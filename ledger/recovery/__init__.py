"""Getting back what a window has lost: pointers, notes, attestations, continuations and diagnoses."""
