"""Declaring tasks, their hooks, and running one job."""
