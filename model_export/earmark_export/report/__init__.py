"""The accuracy report. It scores through the server's own path, as an upload would."""
