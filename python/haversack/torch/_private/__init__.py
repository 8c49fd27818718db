"""All that touches PyTorch's private modules."""
