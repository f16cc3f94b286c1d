"""One module for each area, with a `run()` that returns its rows."""
