"""The recorded past of the watched values, in a SQLite file of its own."""
