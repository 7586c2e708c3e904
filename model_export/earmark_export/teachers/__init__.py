"""Published metrics that label training clips, each for many spans of a clip in one pass."""
