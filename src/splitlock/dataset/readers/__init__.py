"""One module for each input format. A reader is a function from a file to pieces."""
