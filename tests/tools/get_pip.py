"""Does what get-pip.py does, with the pip that Python itself carries."""

from __future__ import annotations

import ensurepip
import runpy
import sys
import sysconfig
from pathlib import Path

folder = Path(sysconfig.get_config_var("WHEEL_PKG_DIR") or Path(ensurepip.__file__).parent / "_bundled")
sys.path.insert(0, str(max(folder.glob("pip-*.whl"))))
options = [word for word in sys.argv[1:] if word not in ("--no-setuptools", "--no-wheel")]
sys.argv = ["pip", "install", "--ignore-installed", *options]
runpy.run_module("pip", run_name="__main__")
