"""The one way to execute a chapter, for a run, a refresh or a build: papermill."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import jupytext
import nbformat
import papermill
from joblib import cpu_count
from jupyter_client.asynchronous import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.parameterize import parameterize_notebook
from tqdm import tqdm

from leeway.companion.command.chapters import REPORT, CommandError, parameter_tags
from leeway.companion.command.parameters import Values, changed

#: Chapters run side by side on small matrices, where BLAS threads only get in the way.
KERNEL_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
}

_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
#: How Python prints a warning: "path:line: SomeWarning: message", and then that line of code.
_RAW_WARNING = re.compile(r"^.+?:\d+: \w*Warning: (.*\n)(?:  .*\n)?", re.M)


class ChapterFailed(CommandError):
    """A chapter stopped early. The message says where and why, and `notebook` how far it got."""

    def __init__(self, name: str, notebook: NotebookNode) -> None:
        self.notebook, self.traceback = notebook, ""
        message = f"{name} failed: its kernel died, perhaps for lack of memory."
        for cell in notebook.cells:
            for output in cell.get("outputs", []):
                if output.output_type == "error":
                    where = f"{name} failed at In [{cell.execution_count}]"
                    message = f"{where}. {output.ename}: {output.evalue}"
                    self.traceback = "\n".join([*output.traceback, ""])
        super().__init__(message)


class Kernel(AsyncKernelManager):
    """A kernel of this very Python, whichever kernels Jupyter has registered."""

    channels: AsyncKernelClient | None = None

    def __init__(self, folder: Path, out: Path | None, rerun: bool) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        self.connection_file = str(folder / "kernel.json")
        if os.name == "posix" and len(bytes(folder)) < 90:  # a socket's path must be short
            self.transport, self.ip = "ipc", str(folder / "socket")
        told = {"LEEWAY_OUT": str(out or ""), "LEEWAY_RERUN": "yes" if rerun else "no"}
        self.options = {
            "cwd": str(Path.cwd() if out else folder),
            "env": os.environ | KERNEL_ENVIRONMENT | told,
            "stderr": subprocess.DEVNULL,
        }

    async def start_kernel(self, **options: object) -> None:  # type: ignore[override]
        """Start in the folder and environment that were chosen for this kernel."""
        await super().start_kernel(**options | self.options)

    def client(self, **options: object) -> AsyncKernelClient:  # type: ignore[override]
        """Connect to the kernel, and remember the connection so that it can be closed."""
        self.channels = super().client(**options)
        return self.channels

    def kill(self) -> None:
        """End the kernel's process, if it has one."""
        if process := getattr(self.provisioner, "process", None):
            process.kill()
            process.wait()


_running: set[Kernel] = set()


@contextmanager
def _ending(kernel: Kernel) -> Iterator[None]:
    """End a kernel's process however the block ends."""
    _running.add(kernel)
    try:
        yield
    finally:
        _running.remove(kernel)
        kernel.kill()
        if kernel.channels:
            kernel.channels.stop_channels()


def read_source(source: Path) -> NotebookNode:
    """Read a chapter's .py file as a notebook that is the same on every machine."""
    notebook = jupytext.read(source, fmt="py:percent")
    notebook.metadata = nbformat.from_dict(_METADATA)
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        cell.metadata.pop("lines_to_next_cell", None)
    return notebook


def is_rerun(source: Path, values: Values) -> bool:
    """Whether these values take a chapter away from the run that its text describes."""
    return bool(changed(source, values)) and REPORT not in parameter_tags(source)


def execute(
    source: Path, values: Values, out: Path | None = None, progress: bool = False
) -> NotebookNode:
    """Return a chapter executed with these parameter values, or raise `ChapterFailed`.

    With `out` it is a user's run: it starts in the working directory and writes its files to
    `out`. Otherwise it starts in an empty folder and writes none.
    """
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        _ending(kernel := Kernel(Path(folder), out, is_rerun(source, values))),
    ):
        file = Path(folder, "notebook.ipynb")
        nbformat.write(_with_values(read_source(source), values), file)
        try:
            executed = papermill.execute_notebook(
                file,
                file,
                km=kernel,
                progress_bar=progress,
                request_save_on_cell_execute=bool(out),  # all that a dead kernel leaves to see
                record_timing=False,
                coalesce_streams=True,
            )
        except (papermill.PapermillExecutionError, DeadKernelError) as error:
            if isinstance(error, papermill.PapermillExecutionError) and error.ename == "InputError":
                raise CommandError(error.evalue) from None
            raise ChapterFailed(source.stem, _tidied(nbformat.read(file, 4))) from None
    return _tidied(executed)


def _with_values(notebook: NotebookNode, values: Values) -> NotebookNode:
    """Inject the values now, or papermill would call every parameter with a union type unknown."""
    notebook.metadata.papermill = {}
    for cell in notebook.cells:
        cell.metadata.setdefault("tags", [])
    return parameterize_notebook(notebook, values) if values else notebook


def _tidied(notebook: NotebookNode) -> NotebookNode:
    """Take out what belongs to this machine and this moment: paths, times and versions."""
    values = notebook.metadata.papermill.get("parameters")
    notebook.metadata = nbformat.from_dict(_METADATA)
    if values:
        notebook.metadata.papermill = {"parameters": values}
    for cell in notebook.cells:
        cell.metadata.pop("papermill", None)
        if not cell.metadata.get("tags"):
            cell.metadata.pop("tags", None)
        for output in cell.get("outputs", []):
            if output.get("name") == "stderr":
                output.text = _RAW_WARNING.sub(r"Warning: \1", output.text)
    return notebook


def execute_all(sources: list[Path], folder: Path, tracebacks: bool = False) -> None:
    """Execute chapters, and write those that run to their end to `folder`."""

    def store(source: Path) -> None:
        try:
            nbformat.write(execute(source, {}), folder / f"{source.stem}.ipynb")
        except ChapterFailed as failure:
            raise CommandError(f"{failure.traceback if tracebacks else ''}{failure}") from None

    # Those tagged slow start first, so that no core waits for one of them at the end.
    sources = sorted(sources, key=lambda source: "slow" not in parameter_tags(source))
    on_all_cores([partial(store, source) for source in sources])


def on_all_cores(runs: Sequence[Callable[[], object]]) -> None:
    """Call functions that each execute a chapter. One `CommandError` gathers all their failures."""
    pool, failures = ThreadPoolExecutor(min(cpu_count(), 8)), []
    jobs = [pool.submit(run) for run in runs]
    try:
        for job in tqdm(as_completed(jobs), "Executing", len(jobs), unit="run"):
            try:
                job.result()
            except CommandError as failure:
                failures.append(str(failure))
    finally:  # After Ctrl-C, end every kernel, also one that was only about to start.
        started = [job for job in jobs if not job.cancel()]
        while wait(started, timeout=0.1).not_done:
            for kernel in list(_running):
                kernel.kill()
        pool.shutdown()
    if failures:
        raise CommandError("\n".join(failures))
