"""The chart against time, and the quantities that it draws."""
