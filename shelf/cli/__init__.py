"""The `shelf` command: argument parsing and printing only."""
