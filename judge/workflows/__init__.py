"""One whole feature in each folder, built on runs and on analysis."""
