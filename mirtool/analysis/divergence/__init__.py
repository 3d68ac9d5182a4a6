"""Uniformity: the solver, sync dependence, and the causes of each verdict."""
