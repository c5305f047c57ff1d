"""Puts the binary in the wheel: the one that `make dist` names, or else one that is built here."""

import os
import subprocess
import sys
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BinaryHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        folder = os.environ.get("WHEEL_FILES")
        if folder is None:
            binary = self.compile()
            tag = "py3-none-" + sysconfig.get_platform().replace("-", "_")
        else:
            binary = f"{folder}/stationdb"
            tag = os.environ["WHEEL_TAG"]
            build_data["extra_metadata"][f"{folder}/NOTICES"] = "NOTICES"

        build_data["shared_scripts"][binary] = "stationdb"
        build_data.update(tag=tag, pure_python=False)

    def compile(self) -> str:
        if sys.platform != "linux":
            raise RuntimeError(
                f"stationdb runs only on Linux, and this is {sys.platform}: use its container image"
            )

        for target in "deps", "all":
            subprocess.run(["make", target, "BUILD=build"], cwd=self.root, check=True)
        return f"{self.root}/build/stationdb"
