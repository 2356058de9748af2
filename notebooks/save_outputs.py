"""Run the notebooks on your model, and save them with their outputs.

COUNCIL_MODEL=local python notebooks/save_outputs.py "SmolLM3-3B, the embedded model"
"""

import argparse
import os
import sys
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient

FOLDER = Path(__file__).resolve().parent
CREDIT = "\n\nThe saved outputs are from "


def save(path, model_name):
    notebook = nbformat.read(path, as_version=4)
    with TemporaryDirectory() as empty:  # so that no project's settings or members apply
        client = NotebookClient(notebook, timeout=None, record_timing=False, coalesce_streams=True)
        client.execute(cwd=empty, env={**os.environ, "PYTHONPATH": str(FOLDER)})
    for cell in notebook.cells:
        if (
            cell.cell_type == "code"
        ):  # a model that loads reports its progress there, with this machine's paths
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    title = notebook.cells[0]
    title.source = f"{title.source.partition(CREDIT)[0]}{CREDIT}{model_name}, on {date.today()}."
    nbformat.write(notebook, path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model_name", help="the model, as readers should be told it")
    parser.add_argument("notebooks", nargs="*", type=Path, default=sorted(FOLDER.glob("*.ipynb")))
    arguments = parser.parse_args()
    if not os.environ.get("COUNCIL_MODEL"):
        sys.exit("Set COUNCIL_MODEL. Without it the outputs could be a scripted model's.")
    for path in arguments.notebooks:
        save(path, arguments.model_name)
        print(f"Saved {path.name}.")
