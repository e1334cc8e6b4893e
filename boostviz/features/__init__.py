"""What a learner sees of an image: channels, reads, programs and descriptors."""
