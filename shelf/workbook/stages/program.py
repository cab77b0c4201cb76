"""The program under test: what it inherits, what it prints, whether it is stuck, and how it is ended."""

import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from shelf.errors import UsageError

# The program is idle only while it neither uses CPU nor waits for some, so a busy machine fails no program.
IDLE_SECONDS = 8
IDLE_SECONDS_AT_START = 20  # npx or uv may be downloading
MAX_CPU_SECONDS = 30
MAX_SECONDS = 180
TICK_SECONDS = 0.5
BUSY_CPU_SECONDS = 0.015  # in one tick
MAX_OUTPUT_BYTES = 20_000_000
MAX_MEMORY_BYTES = 2_000_000_000
KEPT_BYTES = 1_000_000
SAMPLE_SECONDS = 0.025
TAG = "SHELF_GRADE_RUN"
ERRORS = "errors.txt"  # where sitecustomize notes the errors that reach the program's own file
STARTUP = Path(__file__).with_name("startup")
# The SDK says this because the grader hides saved profiles. It is no doing of the program's.
PROFILE_NOTICE = re.compile(r"(?m)^ANTHROPIC_API_KEY is set and takes precedence.*\n")
WITHHELD = re.compile(
    r"^ANTHROPIC_|^AWS_|_PROXY$|(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?)($|_)"
)
# In place of a browser. It prints the address on the program's stderr, where the grader looks for one.
BROWSER = "-IS", "-c", "import sys\nprint(sys.argv[1], file=sys.stderr)", "%s"


def without_credentials(empty_folder: Path) -> dict[str, str]:
    """The user's environment, less whatever could spend their money or carry a request off this machine."""
    kept = {name: value for name, value in os.environ.items() if not WITHHELD.search(name.upper())}
    return kept | {"ANTHROPIC_CONFIG_DIR": str(empty_folder)}  # where the SDKs look for a saved profile


def environment(
    command: Sequence[str], url: str, folder: Path, tag: str, judges_exit: bool
) -> dict[str, str]:
    env = without_credentials(folder) | {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "placeholder",
        "NO_PROXY": "*",  # macOS and Windows also have proxies in their own settings
        "PYTHONUNBUFFERED": "1",  # or a program that hangs would seem to have printed nothing
        "PYTHONIOENCODING": "utf-8",
        "PYTHON_COLORS": "0",
        "SHELF_HOME": str(folder / "home"),
        "BROWSER": shlex.join([sys.executable, *BROWSER]),
        "DISPLAY": "",  # for a program on Linux that ignores BROWSER
        "WAYLAND_DISPLAY": "",
        TAG: tag,
    }
    # Ours by any name, such as python3. Another Python may need its own sitecustomize.
    python = os.path.abspath(command[0])
    if python.startswith(str(Path(sys.executable).with_name("python"))) or python == sys.executable:
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [env.get("PYTHONPATH"), str(STARTUP)]))
        env["SHELF_GRADE_ERRORS"] = str(folder / ERRORS)
    return env | ({"SHELF_GRADE_EXIT": "1"} if judges_exit else {})


def wants_cpu(process: psutil.Process) -> bool:
    """Whether any of its threads is ready to run. Other systems than Linux say so of a sleeping one too."""
    with suppress(psutil.Error, OSError):
        threads = process.threads() if psutil.LINUX else []
        return any(psutil.Process(thread.id).status() == psutil.STATUS_RUNNING for thread in threads)
    return False


class PipeReader(threading.Thread):
    """Drains a pipe, and keeps the end of what came."""

    def __init__(self, pipe: IO[bytes] | None) -> None:
        super().__init__(daemon=True)
        assert pipe
        self._pipe, self._kept, self.size = pipe, bytearray(), 0
        self.start()

    def run(self) -> None:
        with self._pipe:
            while chunk := self._pipe.read(65536):
                self.size += len(chunk)
                self._kept += chunk
                del self._kept[:-KEPT_BYTES]

    @property
    def text(self) -> str:
        return PROFILE_NOTICE.sub("", bytes(self._kept).decode("utf-8", "replace"))


class Program:
    def __init__(
        self, command: Sequence[str], env: dict[str, str], cwd: Path | None, has_input: bool
    ) -> None:
        try:
            self._process = psutil.Popen(
                command,
                env=env,
                cwd=cwd,
                bufsize=0,
                stdin=subprocess.PIPE if has_input else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            raise UsageError(f"Can't run {command[0]}: {error.strerror}.") from None
        self.stdout, self.stderr = PipeReader(self._process.stdout), PipeReader(self._process.stderr)
        self.was_stopped = False  # by the grader, while it still ran
        self._tag = env[TAG]
        self._created = psutil.Process().create_time()  # nothing older than the grader is looked at
        self._last_tick = time.monotonic()
        self._seconds_left: float = MAX_SECONDS
        self._idle_left: float = IDLE_SECONDS_AT_START
        self._cpu: dict[psutil.Process, float] = {self._process: 0}  # of it, and each descendant ever seen

    @property
    def status(self) -> int | None:
        """None while it runs."""
        status: int | None = self._process.poll()
        return status

    @property
    def output(self) -> str:
        return f"{self.stdout.text}\n{self.stderr.text}"

    def write_line(self, line: str) -> None:
        with suppress(OSError):  # if it has gone, the next step says so
            self._process.stdin.write(line.encode() + b"\n")

    def close_input(self) -> None:
        if self._process.stdin:
            self._process.stdin.close()

    def heard_from(self) -> None:
        self._idle_left = IDLE_SECONDS

    def wait(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        """Let it have so many seconds with nothing to do. On a busy machine that takes longer."""
        orphans = [] if self.status is None else self.running_servers()
        while seconds > 0 and not until() and not self.was_stopped:
            time.sleep(SAMPLE_SECONDS)
            self.heard_from()  # the wait is of the grader's making
            is_busy = any(map(wants_cpu, [*self._family(), *orphans]))
            seconds -= SAMPLE_SECONDS / 50 if is_busy else SAMPLE_SECONDS  # a program may never rest

    def why_stuck(self) -> str | None:
        """The reason to wait no longer, if there is one."""
        if self.stdout.size + self.stderr.size > MAX_OUTPUT_BYTES:
            return f"printed more than {MAX_OUTPUT_BYTES // 1_000_000} MB"
        if time.monotonic() - self._last_tick < TICK_SECONDS:
            return None
        self._last_tick, before = time.monotonic(), sum(self._cpu.values())
        memory, is_ready = self._measure()
        used = sum(self._cpu.values())
        if not is_ready:
            self._seconds_left -= TICK_SECONDS
            if used - before < BUSY_CPU_SECONDS:
                self._idle_left -= TICK_SECONDS
        if memory > MAX_MEMORY_BYTES:
            return f"took more than {MAX_MEMORY_BYTES // 1_000_000:,} MB of memory"
        if used > MAX_CPU_SECONDS or self._seconds_left <= 0:
            return "ran on and on"
        return "hung" if self._idle_left <= 0 else None

    def running_servers(self, *, and_others: bool = False) -> list[psutil.Process]:
        """Servers have the tag in their command line, and others in their environment, even as orphans."""
        found = []
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process.create_time() < self._created:
                    continue
                is_server = self._tag in " ".join(process.cmdline())
                if is_server or (and_others and process.environ().get(TAG) == self._tag):
                    found.append(process)
        return found

    def stop(self) -> None:
        """End it and all that it started: its group, its descendants, and whatever carries its tag."""
        self.was_stopped = self.status is None
        self._measure()
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        for process in self._cpu:
            with suppress(psutil.Error):
                process.kill()
        self._process.wait()
        # Until none is found, since one may just have started another.
        while left := self.running_servers(and_others=True):
            for process in left:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            time.sleep(0.01)
        self.close_input()
        self.stdout.join(5)
        self.stderr.join(5)

    def _family(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return [self._process, *self._process.children(recursive=True)]
        return []

    def _measure(self) -> tuple[int, bool]:
        """Note each process's CPU time. Gives the memory of the largest, and whether any is ready to run."""
        memory, family = 0, self._family()
        for process in family:
            with suppress(psutil.Error):
                times = process.cpu_times()
                self._cpu[process] = times.user + times.system
                memory = max(memory, process.memory_info().rss)
        return memory, any(map(wants_cpu, family))
