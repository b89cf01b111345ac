"""One file for each way in which a command can be changed on its way to a driver."""
