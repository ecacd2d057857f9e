"""Open gdviz from a checkout: python main.py [FILE] [SETTINGS]."""

from gdviz.cli import main

if __name__ == "__main__":
    main()
