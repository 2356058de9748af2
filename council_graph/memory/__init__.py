"""What the store remembers: outcomes, what is due, related decisions and the track record."""
