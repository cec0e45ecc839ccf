"""The worker process, which claims jobs and runs them."""
