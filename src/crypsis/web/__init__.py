"""The annotation page and the HTTP API."""
