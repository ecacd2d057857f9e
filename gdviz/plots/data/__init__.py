"""The plot of the data, and of the curve or boundary that is fitted to it."""
