"""Executor input: bytes in, checked values out.

1. `framing` cuts the input into documents, and `message` picks a fenced result out of prose.
   `wrappers` takes results out of a JSON array, or out of an agent's own output.
2. `load` parses a document, after `repair` has mended the usual slips. If that fails, `unfenced`
   looks for a result among the text.
3. `validation` reads each field as `tables` declares it. That is the place to add a field.
4. `result` and `response` apply the rules that span several fields.
"""
