"""One file for each file format. `reading/cells.py` tells them apart."""
