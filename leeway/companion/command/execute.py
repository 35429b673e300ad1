"""The one way to execute a chapter, for a run, a refresh or a build: papermill."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, as_completed, wait
from contextlib import contextmanager
from pathlib import Path

import jupytext
import nbformat
import papermill
from joblib import cpu_count
from jupyter_client.asynchronous import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_client.provisioning import LocalProvisioner
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.parameterize import parameterize_notebook
from tqdm import tqdm

from leeway.companion.command.chapters import ANY_RUN, CommandError, parameter_tags
from leeway.companion.command.forks import Fork, forking
from leeway.companion.command.parameters import Values, changed

#: Chapters run side by side on small matrices, where BLAS threads only get in the way.
KERNEL_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "LEEWAY_OUT": "",
}

_BOOKS_RUN = "*This passage describes the book's own run, and its results may differ from yours:*"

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

    def __init__(self, folder: Path, out: Path | None, rerun: bool, fork: Fork | None) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        self.connection_file = str(folder / "kernel.json")
        if os.name == "posix" and len(bytes(folder)) < 90:  # a socket's path must be short
            self.transport, self.ip = "ipc", str(folder / "socket")
        self.fork = fork
        self.options = {
            "cwd": str(Path.cwd() if out else folder),
            "env": _environment(out, rerun),
            "stderr": subprocess.DEVNULL,
        }

    async def start_kernel(self, **options: object) -> None:  # type: ignore[override]
        """Start in the folder and environment that were chosen for this kernel."""
        if self.fork:
            self.write_connection_file()
            process = self.fork(Path(self.connection_file).parent)
            self.provisioner = LocalProvisioner(parent=self)
            self.provisioner.process = process  # type: ignore[assignment]
        else:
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


def _environment(out: Path | None = None, rerun: bool = False) -> dict[str, str]:
    told = {"LEEWAY_OUT": str(out or ""), "LEEWAY_RERUN": "yes" if rerun else "no"}
    return os.environ | KERNEL_ENVIRONMENT | told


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


def execute(
    source: Path, values: Values, out: Path | None = None, fork: Fork | None = None
) -> NotebookNode:
    """Return a chapter executed with these parameter values, or raise `ChapterFailed`.

    With `out` it is a user's run: it starts in the working directory, shows its progress and
    writes its files to `out`. Otherwise it starts in an empty folder and writes none.
    """
    rerun = changed(source, values) and ANY_RUN not in parameter_tags(source)
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        _ending(kernel := Kernel(Path(folder), out, rerun, fork)),
    ):
        file = Path(folder, "notebook.ipynb")
        nbformat.write(_with_values(read_source(source), values, rerun), file)
        try:
            executed = papermill.execute_notebook(
                file,
                file,
                km=kernel,
                progress_bar=bool(out),
                request_save_on_cell_execute=bool(out),  # all that a dead kernel leaves to see
                record_timing=False,
                coalesce_streams=True,
            )
        except (papermill.PapermillExecutionError, DeadKernelError) as error:
            if isinstance(error, papermill.PapermillExecutionError) and error.ename == "InputError":
                raise CommandError(error.evalue) from None
            raise ChapterFailed(source.stem, _tidied(nbformat.read(file, 4))) from None
    return _tidied(executed)


def _with_values(notebook: NotebookNode, values: Values, rerun: bool) -> NotebookNode:
    """Inject the values now, or papermill would call every parameter with a union type unknown."""
    notebook.metadata.papermill = {}
    for cell in notebook.cells:
        tags = cell.metadata.setdefault("tags", [])
        if rerun and cell.cell_type == "markdown" and ANY_RUN not in tags:
            cell.source = f"{_BOOKS_RUN}\n\n{cell.source}"
            tags.append("books-run")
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
    """Execute chapters, one on each core, and write those that run to their end to `folder`.

    Raises `CommandError` naming every chapter that failed.
    """
    # Those tagged slow start first, so that no core waits for one of them at the end.
    sources = sorted(sources, key=lambda source: "slow" not in parameter_tags(source))
    pool, failures = ThreadPoolExecutor(min(cpu_count(), 8)), []
    with forking(_environment()) as fork:
        jobs = {pool.submit(execute, source, {}, None, fork): source for source in sources}
        try:
            for job in tqdm(as_completed(jobs), "Executing", len(jobs), unit="chapter"):
                try:
                    nbformat.write(job.result(), folder / f"{jobs[job].stem}.ipynb")
                except ChapterFailed as failure:
                    failures.append(f"{failure.traceback}{failure}" if tracebacks else str(failure))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            _stop([job for job in jobs if not job.cancelled()])
    if failures:
        raise CommandError("\n".join(failures))


def _stop(jobs: list[Future[NotebookNode]]) -> None:
    """After Ctrl-C, end every kernel, also one that was only about to start."""
    while wait(jobs, timeout=0.1).not_done:
        for kernel in list(_running):
            kernel.kill()
