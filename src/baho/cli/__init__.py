"""Arguments, files and exit codes."""
