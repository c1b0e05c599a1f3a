"""Training the weights of a kernel on sub-samples of labelled rows."""
