"""Private. The operator's console: the flow of episodes, and the web page."""
