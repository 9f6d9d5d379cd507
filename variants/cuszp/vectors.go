package cuszp

import (
	_ "embed"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/stage/tile"
)

//go:embed vectors.fatbin.zst
var vectorsImage []byte

var vectors = gpu.NewModule(vectorsImage, "vectors.cu")

const threeComponents = "3"

var componentsOption = codec.Option{
	Name: "components", Type: codec.Choice, Default: codec.Auto, Choices: []string{codec.Auto, "1", threeComponents},
	Frozen: "1", Tuned: true,
	Help: "3 has the tiles of a vector's components take turns, so that a GPU reads them with no copy; " +
		"auto takes that for large arrays of float32",
}

// leastVectorTiles is about where the fast path starts on the largest cards. The general one gains nothing in place.
const leastVectorTiles = 1024

// chooseComponents takes three where the fast path can then run on the caller's own array.
func chooseComponents(job codec.Job, folded codec.Shape, components int) {
	isOpen := job.Options[componentsOption.Name] == codec.Auto && job.Options["mode"] == "adaptive"
	arePlainVectors := components == 3 && job.Type == codec.Float32 && job.Bound.Mode != codec.Pointwise
	if !isOpen || !arePlainVectors {
		return
	}
	grid, _ := gridOfVectors(folded)
	suitsFastPath := grid.X%tile.BrickColumns == 0 && grid.Tiles() >= leastVectorTiles
	// Each component ends in tiles that are partly empty. Many of those would cost ratio, and time on a CPU.
	wastesLittle := 16*grid.Tiles() <= 17*tile.Fit(folded).Tiles()
	if suitsFastPath && wastesLittle {
		job.Options[componentsOption.Name] = threeComponents
	}
}

// gridOfVectors reports whether a folded shape can be that of three components.
func gridOfVectors(folded codec.Shape) (tile.Grid, bool) {
	if len(folded) == 0 || folded.Len() == 0 || folded[0]%3 != 0 {
		return tile.Grid{}, false
	}
	component := slices.Clone(folded)
	component[0] /= 3
	return tile.Fit(component).Thrice(), true
}
