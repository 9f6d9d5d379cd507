"""Follows each guide literally. With GOSZ_REWRITE_GUIDES=1, it writes what the commands print into the guide."""

import os
import re
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"(?:as `(?P<name>[^`]+)`[^`\n]*:\n\n)?```(?P<language>\w+)\n(?P<text>.*?)```", re.DOTALL)
COMMAND = re.compile(r"^\$ (?P<line>.*)\n(?:(?!\$ ).*\n)*", re.MULTILINE)


@pytest.mark.parametrize("name", ["archive", "simulation", "stage"])
def test_a_guide_prints_what_it_shows(name, run, prefix, tmp_path):
    if "GOSZ_TEST_PEERS" not in os.environ or not Path("/usr/share/ncarg/data").exists():
        pytest.skip("the guides need GOSZ_TEST_PEERS, and Debian's libncarg-data")
    tools = Path(os.environ["GOSZ_TEST_PEERS"]).parent
    environment = {
        "GOSZ": str(ROOT),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"], str(tools / "cuda/bin")]),
        "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig"),
        "HDF5_PLUGIN_PATH": "",  # A reader has not set it.
    }
    if name == "stage":
        environment["CONDA_PREFIX"] = os.environ["GOSZ_TEST_PEERS"]

    def answer(command):
        return f"$ {command['line']}\n" + run(
            "bash", "-o", "pipefail", "-c", f"exec 2>&1; {command['line']}", **environment
        )

    def follow(block):
        if block["name"]:
            (tmp_path / block["name"]).write_text(block["text"])
        if block["language"] != "console":
            return block[0]
        return f"```console\n{COMMAND.sub(answer, block['text'])}```"

    path = ROOT / f"docs/guides/{name}.md"
    guide = path.read_text()
    followed = BLOCK.sub(follow, guide)
    if os.environ.get("GOSZ_REWRITE_GUIDES"):
        path.write_text(followed)
    else:
        assert followed == guide
    pictures = re.findall(r"!\[.*\]\((.*)\)", guide)
    assert "\n$ " in guide and pictures and all((path.parent / picture).exists() for picture in pictures)
