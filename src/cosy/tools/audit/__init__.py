"""Find the rows of labelled data whose labels deserve a second look."""
