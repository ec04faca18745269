"""The GPU path, on a pretend GPU everywhere and on a real one where there is one."""
