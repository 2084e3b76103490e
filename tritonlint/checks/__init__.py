"""The rules, one to a file. They read facts, never syntax."""
