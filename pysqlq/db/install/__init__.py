"""Installing, upgrading, checking and mending the queue's schema.

`sources` reads what should be installed, and `survey` compares a database with that. `plan` turns the differences
into changes, which `migrate` applies and `printing` writes out. `removing` takes it all away again.
"""
