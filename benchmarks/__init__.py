"""The benchmark that scripts/benchmark runs. It is not part of the installed package."""
