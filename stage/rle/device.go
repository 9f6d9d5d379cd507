package rle

import (
	_ "embed"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/stage/strips"
)

//go:embed rle.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "rle.cu")

// OnDevice returns kernels that run the coder alone on n values.
func (Coder) OnDevice(device *gpu.Device, n int) (*strips.DeviceCoder, error) {
	return strips.NewDeviceCoder(device, module, "rle", n, 0)
}
