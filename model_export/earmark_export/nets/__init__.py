"""The networks, in PyTorch. One forward pass serves whole clips and streams alike."""
