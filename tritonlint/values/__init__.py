"""Works out what the code computes on numbers."""
