"""Label formats that hold shapes as text, one file each."""
