"""From the model's readings to what users are told."""
