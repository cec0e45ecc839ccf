"""The processes. The supervisor and the worker each have a folder; the dispatcher, the scheduler and what they all
share are here.
"""
