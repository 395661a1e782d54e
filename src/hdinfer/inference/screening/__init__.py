"""The published screening forms of MNR."""
