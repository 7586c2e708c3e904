"""The HTTP and WebSocket interface. The only package that imports FastAPI."""
