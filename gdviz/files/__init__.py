"""Tables, saved experiments and lesson files. No Qt."""
