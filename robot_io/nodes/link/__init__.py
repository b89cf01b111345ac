"""What joins the hosts of a station: on each, a link and a gateway."""
