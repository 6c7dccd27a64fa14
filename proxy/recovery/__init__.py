"""The advisers that bring back what a session lacks. They run on the request path."""
