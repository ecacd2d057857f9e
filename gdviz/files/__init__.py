"""Reads tables and recorded histories, and saves and loads experiments. It needs no Qt."""
