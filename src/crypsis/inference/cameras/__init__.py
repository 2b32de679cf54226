"""Fixed cameras: which photos show one scene, and what has changed in a frame."""
