"""Video: find scenes, choose frames and watch live streams."""
