"""A run as one web page. These modules work out what it says, and the scripts in `assets` lay that out."""
