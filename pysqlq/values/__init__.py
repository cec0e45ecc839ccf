"""Plain values, which know nothing of the rest of pysqlq."""
