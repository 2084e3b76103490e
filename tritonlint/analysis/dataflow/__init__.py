"""Which bytes each step of a program reads and writes, and in what order. It words no finding."""
