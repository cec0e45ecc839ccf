"""Putting jobs, batches and signals into the queue."""
