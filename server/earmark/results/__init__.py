"""Where a live call's results go besides its own socket."""
