"""Running a model's graph: a file for each runtime, and the choice among them. None of them knows a network."""
