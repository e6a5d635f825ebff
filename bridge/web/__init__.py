"""The page. All that it shows or does goes through the table of operations."""
