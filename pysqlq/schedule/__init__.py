"""Schedules in cron or plain English, and the moments at which they tick."""

from pysqlq.schedule.ticks import Schedule

__all__ = ["Schedule"]
