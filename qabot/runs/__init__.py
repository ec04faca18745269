"""A run: its folder, its format and migrations, and the bot that answers from it."""
