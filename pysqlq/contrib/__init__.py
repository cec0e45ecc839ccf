"""Integrations. Each imports its framework; nothing else in pysqlq does."""
