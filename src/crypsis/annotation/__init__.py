"""The label store and the queue of photos to label."""
