"""The sensor network: the site file, live input, configuration, recording and virtual nodes."""
