"""`pytest --quick` skips a test at the moment that it, or a fixture of it, trains or starts a process.

So no test needs a mark, and none can make the quick run slow by lacking one.
"""

import multiprocessing.process
import subprocess
import traceback

import pytest
from accelerate import Accelerator
from torch.optim.optimizer import register_optimizer_step_pre_hook


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="skip the tests that train or start a process")


@pytest.fixture(scope="session", autouse=True)
def _skip_slow_work(pytestconfig):
    with pytest.MonkeyPatch.context() as patch:
        if pytestconfig.getoption("quick"):
            register_optimizer_step_pre_hook(lambda *_: pytest.skip("trains"))
            patch.setattr(Accelerator, "__init__", lambda *_, **__: pytest.skip("trains"))
            patch.setattr(subprocess.Popen, "_execute_child", _skipping(subprocess.Popen._execute_child))
            process = multiprocessing.process.BaseProcess
            patch.setattr(process, "start", _skipping(process.start))
        yield


def _skipping(start):
    def skip(*arguments, **options):
        # Some libraries ask the system about itself while they are imported, and would stay half imported.
        if any("importlib._bootstrap" in frame.f_code.co_filename for frame, _ in traceback.walk_stack(None)):
            return start(*arguments, **options)
        pytest.skip("starts a process")

    return skip
