"""Sessions and requests, as they stand."""
