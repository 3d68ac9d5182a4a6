"""What each target says about instructions. All else reaches them through `select` and `Target`."""
