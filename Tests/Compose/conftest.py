import shutil
import subprocess
from contextlib import closing

import pytest
from audit import Audit
from stack import Stack


@pytest.fixture(scope="module")
def new_stack(tmp_path_factory, request):
    """One that is not built yet. Each module has its own."""
    if not shutil.which("docker") or subprocess.run(["docker", "info"], capture_output=True, check=False).returncode:
        pytest.exit("These tests need a Docker engine, and `docker info` reaches none.", returncode=2)
    stack = Stack(tmp_path_factory.mktemp("compose"))
    stack.check_out()
    yield stack
    log = stack.folder / "stack.log"
    # Compose leaves Kafka out unless it is named.
    commands = ["logs --no-color --timestamps", "logs --no-color --timestamps kafka"]
    log.write_text("".join(stack.compose(command, check=False).stdout for command in commands))
    if request.session.testsfailed:
        print(f"The services' logs are in {log}")
    stack.compose("down --volumes --rmi local --remove-orphans")


@pytest.fixture(scope="module")
def stack(new_stack):
    new_stack.compose("build")
    new_stack.compose("up --detach")
    return new_stack


@pytest.fixture(scope="module")
def audit(stack):
    with closing(Audit(stack)) as audit:
        yield audit
