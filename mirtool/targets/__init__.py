"""What each target says about instructions. `select.target_for` picks one for a function."""
