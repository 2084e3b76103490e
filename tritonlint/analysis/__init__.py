"""Works out what holds for all lanes and all sizes."""
