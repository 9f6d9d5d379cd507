package bitshuffle

import (
	_ "embed"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/stage/strips"
)

//go:embed bitshuffle.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "bitshuffle.cu")

// OnDevice returns kernels that run the coder alone on n values.
func (Coder) OnDevice(device *gpu.Device, n int) (*strips.DeviceCoder, error) {
	return strips.NewDeviceCoder(device, module, "bitshuffle", n, 0)
}
