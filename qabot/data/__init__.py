"""Questions and answers: the one dataset type, and the places it comes from."""
