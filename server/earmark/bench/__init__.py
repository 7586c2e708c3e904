"""Measures a real server from outside, over loopback sockets."""
