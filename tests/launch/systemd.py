"""A real `systemd --user` of the test's own.

It runs in namespaces of its own, in which the machine seems to have booted with systemd and its control groups
are stand-ins. It sees neither the system's bus nor the machine's own units and generators. So it works in a
container, and changes nothing outside its folders.
"""

import asyncio
import os
import subprocess
import tempfile
from contextlib import asynccontextmanager

from tests.support import parts

_BOOT = """
set -e
mount -n -t tmpfs tmpfs /run
mount -n -t tmpfs tmpfs /sys/fs/cgroup
mkdir -p /run/systemd/system /run/units /run/nothing
echo 1:name=systemd:/ > /run/cgroup
mount -n --bind /run/cgroup /proc/$$/cgroup
for group in . init.scope app.slice app.slice/standfast.service; do
    mkdir -p /sys/fs/cgroup/systemd/$group
    ln -s /dev/null /sys/fs/cgroup/systemd/$group/cgroup.procs
done
cd /usr/lib/systemd/user
cp default.target basic.target exit.target shutdown.target systemd-exit.service app.slice /run/units
export SYSTEMD_UNIT_PATH="$XDG_CONFIG_HOME/systemd/user:/run/units"
export SYSTEMD_GENERATOR_PATH=/run/nothing SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/run/nothing
exec /lib/systemd/systemd --user --unit=default.target --log-target=console
"""


class UserSystemd:
    def __init__(self, user, runtime):
        self.env = {"HOME": str(user), "XDG_CONFIG_HOME": str(user / ".config"), "XDG_RUNTIME_DIR": runtime}
        self.env["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={runtime}/bus"
        self.unit, self.process = user / ".config/systemd/user/standfast.service", None

    async def log_in(self):
        command = [parts.program("unshare"), "--map-root-user", "--mount", "sh", "-c", _BOOT]
        self.process = await asyncio.create_subprocess_exec(*command, env=self.env | {"PATH": os.defpath})
        async with asyncio.timeout(60):
            while self._systemctl("show", "--property=Version").returncode:
                if self.process.returncode is not None:
                    parts.missing("A systemd that can run in a namespace")
                await asyncio.sleep(0.05)

    async def log_out(self):
        if self.process and self.process.returncode is None:
            self.process.terminate()
            await self.process.wait()

    def _systemctl(self, *arguments):
        command = [parts.program("systemctl"), "--user", *arguments]
        return subprocess.run(command, env=self.env, capture_output=True, check=False)


@asynccontextmanager
async def user_systemd(user):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as runtime:
        systemd = UserSystemd(user, runtime)
        try:
            await systemd.log_in()
            yield systemd
        finally:
            await systemd.log_out()
