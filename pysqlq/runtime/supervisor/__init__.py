"""The supervisor process, which starts, watches and stops the others."""
