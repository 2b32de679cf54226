"""The one trainer, its settings and its caches."""
