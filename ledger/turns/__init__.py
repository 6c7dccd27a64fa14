"""What a request and its reply teach a session, and what the next pin has to say."""
