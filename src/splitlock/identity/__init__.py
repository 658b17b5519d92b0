"""Which locked row a row is: by its key, else its file, else its content."""
