// Package rle shortens residuals by folding each run of zeros into the token of the value that ends it.
//
// Only zeros form runs, since after prediction no other value does. With a token for the run and another for the value,
// one codebook would spend two bits a pair on saying which comes next.
package rle

import (
	_ "embed"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/stage/symbols"
	"github.com/gosz/gosz/internal/stage/trait"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// Coder is the stage alone. A strip is its tokens at 16 bits each, and then the outliers.
type Coder struct{}

// Encode appends a strip's words to dst and returns its tag.
func (Coder) Encode(dst []uint32, strip *tile.Strip, _ *tile.Mask) ([]uint32, uint32) {
	marks, tokens := symbols.Beyond(strip, 0), make([]uint16, 0, strips.Len+1)
	for _, token := range symbols.AppendTokens(nil, strip[:], marks[:], true) {
		tokens = append(tokens, uint16(token))
	}
	for b, i := range tile.Members(new(marks)) {
		if symbols.Of(strip[b][i]) != symbols.Outlier {
			marks[b] &^= 1 << i
		}
	}
	return symbols.AppendOutliers(append(dst, raw.View[uint32](append(tokens, 0))...), strip, &marks)
}

// Decode sets a strip from its words and tag, and reports whether they are well formed.
func (Coder) Decode(strip *tile.Strip, src []uint32, tag uint32, _ *tile.Mask) bool {
	*strip = tile.Strip{}
	tokens, used, at := raw.View[uint16](src), 0, 0
	for ; at < strips.Len && used < len(tokens); used++ {
		zeros, residual := symbols.Meaning(uint32(tokens[used] % 2048))
		if at += zeros + 1; at <= strips.Len {
			tile.Flatten(strip)[at-1] = residual
		}
	}
	return at >= strips.Len && symbols.PatchOutliers(strip, src, tag) == (used+1)/2
}

//go:embed rle.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "rle.cu")

// OnDevice returns kernels that run the coder alone on n values.
func (Coder) OnDevice(device *gpu.Device, n int) (*strips.DeviceCoder, error) {
	return strips.NewDeviceCoder(device, module, "rle", n, 0)
}

// Traits describes the stage to the pipeline.
func (c Coder) Traits() trait.Traits {
	return trait.Traits{
		Stage: c, Name: "rle", Summary: "runs of zeros, alone or in front of another coder",
		Kernels: "rle", Before: before,
	}
}
