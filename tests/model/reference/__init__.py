"""What a queue must do, in plain Python.

`state` has the facts, and each other module has the rules of one topic, as functions of those facts. There are no
notes, slots or tokens here. Where the database has a choice, a function takes what the database chose and checks that
it was allowed.
"""
