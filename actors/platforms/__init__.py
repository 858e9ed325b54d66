"""Everything that differs between operating systems. `platform` is the implementation for this one."""

import os
import sys

from chiplane.actors.platforms.linux import LinuxPlatform
from chiplane.actors.platforms.portable import PortablePlatform

platform = (
    LinuxPlatform() if sys.platform == "linux" and not os.environ.get("CHIPLANE_PORTABLE") else PortablePlatform()
)
