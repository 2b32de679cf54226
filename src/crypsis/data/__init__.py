"""Photos, labels, videos and data set layouts on disk."""
