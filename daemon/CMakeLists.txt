# The daemon and its configuration reader.
