"""Networks, model files and importers. Importing this package does not import PyTorch."""
