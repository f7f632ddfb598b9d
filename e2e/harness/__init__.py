"""What the end-to-end tests stand on: the real server, a real receiver, and others' verifiers."""
