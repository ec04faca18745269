"""The saved model as users query it. Nothing here imports torch."""
