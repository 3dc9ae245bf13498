"""Trees of arrays in HDF5 files that are written once and then mapped. Private to xnlp."""
