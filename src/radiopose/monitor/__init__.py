"""The live monitor: rooms, alert rules, the HTTP and WebSocket API, and the page."""
