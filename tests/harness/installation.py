"""Scoter as a user has installed it, with the checkout and its environments hidden."""

import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import isolation
from harness.manual import ROOT

JOIN = """SELECT count(*) FROM 'events/*.parquet' JOIN 'users.parquet' USING (user_id)
    WHERE country = 'NO'"""
USED = "SELECT count(DISTINCT worker) FROM scoter_tasks() WHERE worker <> 'head'"
DEVELOPMENT = Path(os.environ["CONDA_PREFIX"])


def outside():
    """The variables of a user who has never run ./dev."""
    own = ("PYTHON", "CONDA_PREFIX", "DUCKDB_", "CCACHE_", "SCOTER_")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    path = [
        p for p in variables["PATH"].split(":") if not p.startswith((f"{ROOT}", f"{DEVELOPMENT}"))
    ]
    return variables | {"PATH": ":".join(path)}


@dataclass
class Installation:
    root: Path
    duckdb: str = ""

    @property
    def prefix(self):
        return self.root / "envs/scoter"

    def install(self, script, folder):
        variables = outside() | {"MAMBA_ROOT_PREFIX": str(self.root)}
        subprocess.run(["bash", "-ec", script], cwd=folder, env=variables, check=True)

    def use(self, script, has_network=False):
        """With the network, it reaches the servers that a test has started."""
        hidden = "".join(f"mount -t tmpfs none '{path}'\n" for path in (ROOT, DEVELOPMENT.parent))
        variables = outside() | {"CONDA_PREFIX": str(self.prefix), "HOME": str(self.root)}
        variables["PATH"] = f"{self.prefix}/bin:{variables['PATH']}"
        prefix = ["unshare", "--map-root-user", "--mount"] if has_network else isolation.PREFIX
        command = [*prefix, "bash", "-ec", hidden + script]
        done = subprocess.run(
            command, cwd=self.root, env=variables, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def python(self, code, program="python", has_network=False):
        return self.use(f"{program} -c {shlex.quote(code)}", has_network)
