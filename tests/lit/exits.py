"""exits.py STATUS COMMAND...: succeed if the command exits with STATUS."""

import subprocess
import sys

status = subprocess.run(sys.argv[2:]).returncode
sys.exit(None if status == int(sys.argv[1]) else f"exit status {status}, expected {sys.argv[1]}")
