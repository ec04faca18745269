"""`qabot serve`: requests in, replies out. The owner's console is in console/."""
