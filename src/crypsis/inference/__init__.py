"""The detector, its backends, editing and export."""
