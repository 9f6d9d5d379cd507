package multilevel

import (
	"testing"

	"github.com/gosz/gosz/codec"
)

const Fill = fill

var (
	Shapes = shapes
	Field  = field

	// Twins are the structs that the kernels see too.
	Twins = map[string]any{
		"multilevel::Stencil": deviceStencil{}, "multilevel::Wide": deviceWide{}, "multilevel::Level": deviceLevel{},
		"multilevel::Pass": devicePass{}, "multilevel::StepLookups": stepLookups{},
		"multilevel::CodeLookups": codeLookups{}, "multilevel::Job": job{}, "multilevel::Grid": deviceGrid{},
		"multilevel::Strips": strips{},
	}
)

// CrampSmallArrays gives them no more room for steps than large ones have, for the rest of a test.
func CrampSmallArrays(t *testing.T) {
	was := spareSize
	spareSize = 0
	t.Cleanup(func() { spareSize = was })
}

// ScratchSize returns the bytes of a GPU's scratch memory for an array.
func ScratchSize(t codec.Type, shape codec.Shape) int {
	return newGrid(t, shape, false).newWorkspace().size
}

// MaskCount returns how many masks an array of float32 gets, if Fill is declared.
func MaskCount(a codec.Array, bound float64) int {
	p := codec.Params{Bound: bound, Fills: []float64{Fill}}
	e := predict(newGrid(a.Type, a.Shape, false), codec.Values[float32](a), p)
	defer e.release()
	if e.hasMasked.Load() {
		e.findMasks()
	}
	return e.masks.count()
}

// NeedsParts reports whether an array's steps cover some of the wide plane.
func NeedsParts(a codec.Array, bound float64) bool {
	g := newGrid(a.Type, a.Shape, false)
	w, listing := g.newWorkspace(), g.Encode(a, codec.Params{Bound: bound})
	defer listing.Close()
	end := w.steps
	for _, run := range listing.Runs {
		end += 2 * len(run.Steps)
	}
	return end > w.wide
}
