"""Each view asks the table of operations, and says which template shows the answers."""
