// Package fzgpu is the FZ-GPU pipeline: quantization, Lorenzo prediction, a bitshuffle of sign-magnitude codes and the
// removal of zero blocks, in one kernel each way. It needs no histogram and no codebook.
package fzgpu

import (
	_ "embed"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/stage/bitshuffle"
	"github.com/gosz/gosz/stage/lorenzo"
	"github.com/gosz/gosz/stage/tile"
	"github.com/gosz/gosz/stage/zeros"
)

//go:embed fzgpu.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "fzgpu.cu")

// Codec is FZ-GPU.
var Codec = pipeline.Codec{
	Description: codec.Info{
		Name:    "fzgpu",
		Summary: "FZ-GPU: Lorenzo prediction, bitshuffle and zero-block removal",
		Options: []codec.Option{lorenzo.AxesOption},
	},
	Recipe: func(shape codec.Shape, options codec.Options) pipeline.Recipe {
		r := pipeline.Lorenzo(shape, lorenzo.FromOptions(options), module, "fzgpu")
		r.Coder = planeCoder{}
		return r
	},
}

// planeCoder keeps as many planes as the strip's widest residual needs, and that number is the tag.
// So a residual too large for 16 bits costs more planes, and is not lost.
type planeCoder struct{}

func (planeCoder) Encode(dst []uint32, strip *tile.Strip, _ *tile.Mask) ([]uint32, uint32) {
	width := 0
	for b := range strip {
		width = max(width, bitshuffle.Width(&strip[b]))
	}
	var rows [tile.BlockLen]zeros.Row
	for b := range strip {
		var planes tile.Block
		bitshuffle.ToPlanes(&planes, &strip[b], width)
		bitshuffle.ToSignMagnitude(planes[:width])
		for p, plane := range planes[:width] {
			rows[p][b] = plane
		}
	}
	return zeros.Append(dst, rows[:width]), uint32(width)
}

func (planeCoder) Decode(strip *tile.Strip, src []uint32, width uint32, _ *tile.Mask) bool {
	var rows [tile.BlockLen]zeros.Row
	if width > tile.BlockLen || !zeros.Restore(rows[:width], src) {
		return false
	}
	for b := range strip {
		var planes tile.Block
		for p := range width {
			planes[p] = rows[p][b]
		}
		bitshuffle.FromSignMagnitude(planes[:width])
		bitshuffle.FromPlanes(&strip[b], &planes, int(width))
	}
	return true
}
