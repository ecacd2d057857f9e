"""The desktop window, built with Qt. Start reading at launch.py, then window.py and parts.py."""
