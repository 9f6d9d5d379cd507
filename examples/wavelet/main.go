// Command wavelet adds a transform: a few levels of the CDF 5/3 wavelet along each axis.
//
// The program is the whole gosz command. With no arguments it writes a comparison to report.html.
package main

import (
	"os"
	"slices"

	"github.com/gosz/gosz/cli"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/pipeline"
)

const levels = 3

type wavelet struct{}

// Forward halves the bound, since the errors of several coefficients meet in each value. The pipeline corrects the
// values that still miss.
func (wavelet) Forward(values []float64, shape codec.Shape, bound float64) float64 {
	for level := range levels {
		for axis := range shape {
			lift(values, shape, axis, level, odd, -0.5)
			lift(values, shape, axis, level, even, 0.25)
		}
	}
	return bound / 2
}

// Inverse takes the same steps back, in the opposite order.
func (wavelet) Inverse(values []float64, shape codec.Shape, _ float64) {
	for level := levels - 1; level >= 0; level-- {
		for axis := range slices.Backward(shape) {
			lift(values, shape, axis, level, even, -0.25)
			lift(values, shape, axis, level, odd, 0.5)
		}
	}
}

const even, odd = 0, 1

// lift adds a share of its two neighbours along an axis to every other point of a level. It works in place, so the
// points of a level are those whose index along the axis is a multiple of 1 << level. The ends are mirrored.
func lift(values []float64, shape codec.Shape, axis, level, parity int, share float64) {
	extent, pitch, step := shape[axis], shape[axis+1:].Len(), 1<<level
	if extent <= step {
		return
	}
	for slab := range slices.Chunk(values, extent*pitch) {
		for at := parity * step; at < extent; at += 2 * step {
			before, after := at-step, at+step
			if before < 0 {
				before = after
			} else if after >= extent {
				after = before
			}
			for i := range pitch {
				// The conversion keeps Go from fusing the product with the sum, which would differ between machines.
				slab[at*pitch+i] += float64(share * (slab[before*pitch+i] + slab[after*pitch+i]))
			}
		}
	}
}

func init() {
	pipeline.Register(pipeline.Stage{Name: "wavelet", Summary: "three levels of the 5/3 wavelet", Transform: wavelet{}})
}

func main() {
	if len(os.Args) == 1 {
		os.Args = append(os.Args, "bench", "--rel", "1e-3", "--html", "report.html", "--force",
			"-c", "wavelet+none+rle+huffman", "-c", "lorenzo+rle+huffman")
	}
	cli.Main()
}
