import sys

from clport.cli import main

sys.exit(main())
