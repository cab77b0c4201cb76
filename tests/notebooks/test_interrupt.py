"""JupyterLab's Interrupt button, on a real kernel."""

import time
from queue import Empty

import pytest
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

from shelf.workbook.kernel import KERNEL_ARGUMENTS, private_environment


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    manager = KernelManager(kernel_name="python3", kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    environment = private_environment(tmp_path_factory.mktemp("home"))
    manager.start_kernel(extra_arguments=KERNEL_ARGUMENTS, env=environment)
    client = manager.client()
    client.start_channels()
    client.wait_for_ready(60)
    yield manager, client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.mark.parametrize(
    "wait", ["asyncio.Future()", "asyncio.gather(asyncio.sleep(2000), return_exceptions=True)"]
)
def test_it_stops_a_cell_that_awaits_and_the_next_cell_runs(kernel, wait):
    manager, client = kernel
    sent = client.execute(f"import asyncio\nprint('waiting', flush=True)\nawait {wait}", stop_on_error=False)
    while client.get_iopub_msg(timeout=60)["msg_type"] != "stream":
        pass
    time.sleep(1)  # until the event loop has nothing left to do, which is when it missed the signal
    manager.interrupt_kernel()
    try:
        while (reply := client.get_shell_msg(timeout=20))["parent_header"]["msg_id"] != sent:
            pass  # a kernel that was slow to start has answered `wait_for_ready` more than once
    except Empty:
        pytest.fail("The cell is still running.")
    assert reply["content"]["ename"] == "CancelledError"
    assert client.execute("await asyncio.sleep(0)", reply=True, timeout=60)["content"]["status"] == "ok"
