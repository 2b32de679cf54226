"""The label formats that Crypsis writes, one file each."""
