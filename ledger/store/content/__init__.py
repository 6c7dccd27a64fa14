"""What was said and sent. `blobs` and `sharing` keep its bytes; `archive`, `requests` and `search` read it back."""
