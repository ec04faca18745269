"""From text to token ids and word vectors."""
