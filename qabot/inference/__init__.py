"""A model as a function from texts to vectors. Nothing here needs torch."""
