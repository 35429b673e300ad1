import warnings

import matplotlib.pyplot as plt
import pytest
from nbformat.v4 import new_output

from leeway import checks
from leeway.companion import page
from leeway.companion.command import execute, run


@pytest.fixture
def in_process(monkeypatch):
    """Let `leeway run` execute cells here, as a kernel is slower to start than a small run."""
    outputs = []

    def display(data, metadata=None, raw=True):
        outputs.append(new_output("display_data", data, metadata=metadata or {}))

    def run_cells(source, values, out, progress=False):
        rerun = execute.is_rerun(source, values)
        monkeypatch.setattr(checks, "rerun", rerun)
        monkeypatch.setenv("LEEWAY_RERUN", "yes" if rerun else "no")
        monkeypatch.setenv("LEEWAY_OUT", str(out))
        notebook, names = execute.read_source(source), {"__name__": "__main__"}
        with warnings.catch_warnings(), plt.rc_context():
            warnings.showwarning = lambda message, *_: outputs.append(
                new_output("stream", name="stderr", text=str(message))
            )
            for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
                outputs.clear()
                exec(cell.source, names)
                cell.outputs = outputs.copy()
                if "parameters" in cell.metadata.get("tags", []):
                    names |= values
        return notebook

    monkeypatch.setattr(page, "display", display)
    monkeypatch.setattr(checks, "display", display)
    monkeypatch.setattr(run, "execute", run_cells)
    monkeypatch.setattr(run, "on_all_cores", lambda runs: [one() for one in runs])
    yield run_cells
    plt.close("all")
