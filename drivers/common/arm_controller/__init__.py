"""What the drivers of arms with a controller on the network share. Private."""
