"""From a camera trap's frames to its visits: what the user says of each camera, the true times, and the events."""
