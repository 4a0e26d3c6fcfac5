import sys

from planlang_client.cli import main

sys.exit(main())
