"""An experiment as a short NumPy or PyTorch script, built from the engine's own code."""
