"""Running jobs in the caller's process. A worker's jobs also use `completing` and `relatives`."""
