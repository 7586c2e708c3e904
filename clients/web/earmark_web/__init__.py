"""The browser page and the JavaScript client, as files for the server to hand out."""
