"""The rows of the table, by where the message comes from."""
