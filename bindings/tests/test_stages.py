import sys
import zipfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]

GO_MOD = f"""
module example.com/mine

go 1.26

require github.com/gosz/gosz v0.0.0

replace github.com/gosz/gosz => "{ROOT}"
"""

STAGES = """
package stages

import "github.com/gosz/gosz/pipeline"

func init() {
    left := func(n pipeline.Neighbours) int32 { return n.At(1, 0, 0) }
    pipeline.Register(pipeline.Stage{Name: "left", Summary: "the value before", Predictor: pipeline.Predict(left)})
}
"""

PROGRAM = """
import gosz, numpy
values = numpy.linspace(0, 1, 9999)
data = gosz.compress(values, "left+huffman", abs=0.001)
assert len(data) < values.nbytes / 10 and abs(gosz.decompress(data) - values).max() <= 0.001
"""


def test_a_wheel_with_a_users_stage(run: Any, fresh: Any, tmp_path: Path) -> None:
    """The wheel's build runs `make lib`, so this covers the C library too."""
    package = tmp_path / "my module" / "stages"
    package.mkdir(parents=True)
    (package.parent / "go.mod").write_text(GO_MOD)
    (package / "stages.go").write_text(STAGES)
    build = (sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path)
    run("env", "-C", ROOT, *build, GOSZ_STAGES=str(package))
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    fresh(PROGRAM, PYTHONPATH=str(tmp_path / "site"))
