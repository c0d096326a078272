import shutil
import subprocess

import pytest
from audit import Audit
from stack import Stack


@pytest.fixture(scope="session")
def stack(tmp_path_factory, request):
    if not shutil.which("docker") or subprocess.run(["docker", "info"], capture_output=True, check=False).returncode:
        pytest.exit("These tests need a Docker engine, and `docker info` reaches none.", returncode=2)
    stack = Stack(tmp_path_factory.mktemp("compose"))
    try:
        stack.compose("build")
        stack.compose("up --detach")
        yield stack
    finally:
        log = stack.folder / "stack.log"
        log.write_text(stack.compose("logs --no-color --timestamps", check=False).stdout)
        if request.session.testsfailed:
            print(f"The services' logs are in {log}")
        stack.compose("down --volumes --rmi local --remove-orphans")


@pytest.fixture(scope="session")
def audit(stack):
    audit = Audit(stack)
    yield audit
    audit.close()
