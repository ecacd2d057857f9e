"""One self-contained web page that plays recordings of the real plots."""
