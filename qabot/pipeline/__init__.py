"""download -> preprocess -> train -> evaluate -> index, as the library's own functions."""
