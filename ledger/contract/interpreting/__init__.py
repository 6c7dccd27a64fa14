"""What the words of a turn or a file mean for the contract: kinds, revisions and passages."""
