"""An output folder: its records, their store, the plan of a run, and one file per report."""
