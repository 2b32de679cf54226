"""The ways that data sets lie on disk, a file each, and the pairing of photos with their labels."""
