"""One small adapter per database, statement loading, and migration."""
