"""What the end-to-end tests and the benchmark suite share: servers, and a way to talk to them."""
