"""Looking at what is in the queue, and changing it."""
