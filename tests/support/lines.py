"""Text through the parser, as a file's would go."""

import numpy as np

from raydrive.hil import Reading
from raydrive.hil.formats.text import TextParser


def parse(data, **options):
    parser = TextParser(Reading(**options))
    return np.array([scan for scans in parser.feed_file([data]) for scan in scans]), parser
