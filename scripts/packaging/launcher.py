"""Where a built program starts. It is the gdviz command, with hooks for the installer and tests."""

import os
import sys
from pathlib import Path

import user_path

from gdviz.cli import main

if sys.argv[1:] == ["--installer-adds-path"]:
    user_path.change(user_path.with_folder, str(Path(sys.executable).parent))
elif sys.argv[1:] == ["--installer-removes-path"]:
    user_path.change(user_path.without_folder, str(Path(sys.executable).parent))
else:
    if picture := os.environ.get("GDVIZ_SMOKE_PICTURE"):
        from witness import Witness

        witness = Witness(Path(picture))
    main()
