"""Sharing claims and recent records between clones, through a ref on their git remote."""
