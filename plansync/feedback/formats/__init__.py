"""One reader for each input format. A transcript's `Reader` has `recognises(record)` and `read(record)`."""
