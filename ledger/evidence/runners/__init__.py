"""Test runners, linters, type checkers and builds: what a run covers, and how it ended."""
