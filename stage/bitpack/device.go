package bitpack

import (
	_ "embed"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/stage/trait"
	"github.com/gosz/gosz/stage/strips"
)

//go:embed bitpack.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "bitpack.cu")

// OnDevice returns kernels that run the coder alone on n values.
func (c Coder) OnDevice(device *gpu.Device, n int) (*strips.DeviceCoder, error) {
	if c.HeadsApart {
		return strips.NewDeviceCoder(device, module, "bitpack", n, 1)
	}
	return strips.NewDeviceCoder(device, module, "bitpack", n, 0)
}

// Traits describes the stage to the pipeline.
func (c Coder) Traits() trait.Traits {
	return trait.Traits{
		Stage: c, Name: "bitpack", Summary: "one bit width for each block of 32",
		Kernels: "bitpack", Option: trait.Flag(c.HeadsApart),
	}
}
