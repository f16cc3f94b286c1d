"""How things are stored: captures, labels, data sets, wire formats and the log."""
