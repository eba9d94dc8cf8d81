"""One reader for each input format. `feedback.transcripts` lists those of transcripts."""
