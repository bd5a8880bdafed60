import sys

from ttviz_core.cli import main

sys.exit(main())
