"""Running one job: its context, its hooks and its outcome."""
