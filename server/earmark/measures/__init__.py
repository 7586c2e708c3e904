"""The published metrics themselves, as opposed to the streaming model's estimates of them."""
