"""Each front end turns one kind of input into Programs. They know neither the rules nor each other."""
