"""From a question to candidates, their features, a score and a confidence."""
