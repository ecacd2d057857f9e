"""Objectives, which are what is descended: models on rows of data, and functions."""
