"""The run file: its schema, and reading, caching and listing it."""
