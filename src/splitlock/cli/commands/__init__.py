"""The commands. Each mirrors one library call."""
