"""Values as canonical cells, which are the same whatever format held them."""
