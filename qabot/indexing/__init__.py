"""What can be answered: entries with their vectors and keywords, built from a model and updated in part."""
