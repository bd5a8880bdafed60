"""Reports on another machine, over SSH. Nothing here writes to that machine, or stores a secret."""

import logging

# Without a handler, paramiko prints a traceback for each failure that we report in a line of our own.
logging.getLogger("paramiko").addHandler(logging.NullHandler())
