"""A kernel author's questions: what is the same for a whole work-group, and how addresses step from lane to
lane."""
