"""What training code touches. It imports no table engine or framework until one is needed."""
