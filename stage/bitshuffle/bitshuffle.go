// Package bitshuffle stores a strip as its 32 bit planes. Plane p holds bit p of every value.
package bitshuffle

import (
	_ "embed"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/stage/planes"
	"github.com/gosz/gosz/internal/stage/trait"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// Coder is the stage alone. A strip's words are its planes, each with a word for each block.
type Coder struct{}

// Encode appends a strip's 1,024 words to dst.
func (Coder) Encode(dst []uint32, strip *tile.Strip, _ *tile.Mask) ([]uint32, uint32) {
	var all planes.Set
	planes.Split(&all, strip, len(all))
	return append(dst, tile.Flatten(&all)[:]...), 0
}

// Decode sets a strip from its words, and reports whether there are 1,024.
func (Coder) Decode(strip *tile.Strip, src []uint32, _ uint32, _ *tile.Mask) bool {
	var all planes.Set
	copy(tile.Flatten(&all)[:], src)
	planes.Join(strip, &all, len(all))
	return len(src) == strips.Len
}

//go:embed bitshuffle.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "bitshuffle.cu")

// OnDevice returns kernels that run the coder alone on n values.
func (Coder) OnDevice(device *gpu.Device, n int) (*strips.DeviceCoder, error) {
	return strips.NewDeviceCoder(device, module, "bitshuffle", n, 0)
}

// Traits describes the stage to the pipeline.
func (c Coder) Traits() trait.Traits {
	return trait.Traits{Stage: c, Name: "bitshuffle", Summary: "all 32 bit planes", Kernels: "bitshuffle"}
}
