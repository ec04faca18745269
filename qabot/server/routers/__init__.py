"""The routes, one module for each job."""
