"""Shell command lines, read without running them."""
