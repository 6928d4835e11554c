"""Tables, their schema, and reading them from frames and files."""
