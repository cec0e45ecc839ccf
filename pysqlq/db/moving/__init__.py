"""Copying a stopped queue into another database, of any dialect.

`tables` says what is copied, and each dialect's copy.sql how its rows differ from the common form. A `side` reads or
writes pages of those, `transfer` takes them all across, and `copying` first sees that both databases are fit for it.
"""
