// Package radius turns residuals into symbols: one for each that is near zero, and one for all the outliers.
//
// A strip lists its own outliers after its symbols, in order, so no list can overflow and none needs an index.
package radius

import (
	_ "embed"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/stage/symbols"
	"github.com/gosz/gosz/internal/stage/trait"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// Coder is the stage alone. A strip is 1,024 symbols of 16 bits, in the values' order, and then the outliers.
type Coder struct{}

const symbolWords = tile.StripBlocks * tile.BlockLen / 2

// Encode appends a strip's words to dst and returns its tag.
func (Coder) Encode(dst []uint32, strip *tile.Strip, _ *tile.Mask) ([]uint32, uint32) {
	var outliers tile.Mask
	dst = append(dst, make([]uint32, symbolWords)...)
	coded := raw.View[uint16](dst[len(dst)-symbolWords:])
	for i, r := range tile.Flatten(strip) {
		if coded[i] = uint16(symbols.Of(r)); coded[i] == symbols.Outlier {
			outliers[i/tile.BlockLen] |= 1 << (i % tile.BlockLen)
		}
	}
	return symbols.AppendOutliers(dst, strip, &outliers)
}

// Decode sets a strip from its words and tag, and reports whether they are well formed.
func (Coder) Decode(strip *tile.Strip, src []uint32, tag uint32, _ *tile.Mask) bool {
	if len(src) < symbolWords {
		return false
	}
	flat := tile.Flatten(strip)
	for i, symbol := range raw.View[uint16](src[:symbolWords]) {
		flat[i] = uint32(symbol) - symbols.Zero
	}
	return symbols.PatchOutliers(strip, src, tag) == symbolWords
}

//go:embed radius.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "radius.cu")

// OnDevice returns kernels that run the coder alone on n values.
func (Coder) OnDevice(device *gpu.Device, n int) (*strips.DeviceCoder, error) {
	return strips.NewDeviceCoder(device, module, "radius", n, 0)
}

// Traits describes the stage to the pipeline.
func (c Coder) Traits() trait.Traits {
	return trait.Traits{Stage: c, Name: "radius", Summary: "16-bit symbols, with outliers apart", Kernels: "radius"}
}
