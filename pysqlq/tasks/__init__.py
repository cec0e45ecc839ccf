"""Declaring tasks, with their options and hooks, and making jobs of them."""
