"""What things are: captures, recordings, labels, poses, links and skeletons."""
