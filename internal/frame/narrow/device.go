package narrow

import (
	_ "embed"
	"errors"
	"unsafe"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/limits"
)

//go:embed narrow.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "narrow.cu")

const threads, perThread = 256, 16

// Fusing is a codec's kernels that can do the map's work as they load and store values.
type Fusing interface {
	// Widens reports whether they can for a type, which is named as in [Config].
	Widens(t string) bool

	// Widen makes them take arrays of that type, by the map whose workspace it is given.
	Widen(t string, workspace gpu.Ptr) error
}

// workspace is the start of Workspace in map.cuh.
type workspace struct {
	inner                 [2]uint64
	len, arraySize        uint64
	pointwiseBound        float64
	limits                gpu.Ptr
	isComplex, isLossless uint32
	isFused               uint32
	headerWords           uint32
	header                [112]uint32
}

// floatsAt leaves room for the rest of the workspace, and the floats as well aligned as the allocation is.
const floatsAt = 4096

// A Config describes the arrays of a job, and the header of its frames.
type Config struct {
	Type           string // as the kernels' names end
	Len, ArraySize int
	FloatsSize     int // the bytes that the codec gets
	Header         []byte
	PointwiseBound float64 // zero for any other kind
	Relative       bool    // whether the limits must be found from each array
	Complex        bool
	Lossless       bool
	Fused          Fusing // may be nil
}

// A DeviceMap takes arrays in device memory to a codec's floats and back, and makes and reads the frame around the
// codec's. Its calls only queue work. One goroutine at a time may use them.
type DeviceMap struct {
	device *gpu.Device
	config Config
	limits *limits.Limits
	memory gpu.Buffer

	forward, closeFrame, open, inverse *gpu.Kernel
	widen, prepare                     *gpu.Kernel // nil for complex values
}

// OnDevice loads the kernels. The limits have the bound and the fill values, and get the range of each array.
func OnDevice(device *gpu.Device, c Config, l *limits.Limits) (*DeviceMap, error) {
	names := []string{"forward_" + c.Type, "close_frame", "open_" + c.Type, "inverse_" + c.Type}
	if !c.Complex {
		names = append(names, "widen_"+c.Type, "prepare_"+c.Type)
	}
	found, err := device.Kernels(module, "type", names...)
	if err != nil {
		return nil, err
	}
	k := &DeviceMap{
		device: device, config: c, limits: l,
		forward: found[0], closeFrame: found[1], open: found[2], inverse: found[3],
	}
	w := workspace{len: uint64(c.Len), arraySize: uint64(c.ArraySize), pointwiseBound: c.PointwiseBound}
	w.limits = l.Ptr()
	w.headerWords = uint32(copy(w.header[:], raw.View[uint32](c.Header)))
	if c.Lossless {
		w.isLossless = 1
	}
	if c.Complex {
		w.isComplex = 1
	} else {
		k.widen, k.prepare = found[4], found[5]
	}
	if c.Fused != nil {
		w.isFused = 1
		// Only an analysis then needs floats.
		if !c.Relative {
			c.FloatsSize = 0
		}
	}
	if k.memory, err = device.AllocWith(raw.BytesOf(&w), floatsAt+c.FloatsSize); err != nil || c.Fused == nil {
		return k, err
	}
	if err := c.Fused.Widen(c.Type, k.memory.Ptr); err != nil {
		return nil, errors.Join(err, k.Close())
	}
	return k, nil
}

func (k *DeviceMap) floats() gpu.Ptr { return k.memory.Ptr + floatsAt }

// Input returns the address that the codec's kernels get for an array.
func (k *DeviceMap) Input(array gpu.Ptr) gpu.Ptr {
	if k.config.Fused != nil {
		return array
	}
	return k.floats()
}

// InnerResult returns where the codec's kernels must leave their result.
func (k *DeviceMap) InnerResult() gpu.Ptr {
	return k.memory.Ptr + gpu.Ptr(unsafe.Offsetof(workspace{}.inner))
}

// Inner returns the part of a frame's buffer that follows the header.
func (k *DeviceMap) Inner(frame gpu.Buffer) gpu.Buffer {
	return frame.Slice(min(len(k.config.Header), frame.Size), frame.Size)
}

func (k *DeviceMap) blocks() int {
	return min(k.config.Len/(threads*perThread)+1, 8*k.device.Info().Multiprocessors)
}

// Forward is [Map.Forward] or [Split], into [DeviceMap.Input].
func (k *DeviceMap) Forward(array gpu.Ptr, s gpu.Stream) error {
	own, floats := uint64(k.memory.Ptr), uint64(k.floats())
	if k.config.Relative {
		if err := k.widen.Launch(s, k.blocks(), threads, own, floats, uint64(array)); err != nil {
			return err
		}
		if err := k.limits.Update(k.floats(), s); err != nil {
			return err
		}
	}
	if k.prepare != nil {
		if err := k.prepare.Launch(s, 1, 32, own); err != nil || k.config.Fused != nil {
			return err
		}
	}
	return k.forward.Launch(s, k.blocks(), threads, own, floats, uint64(array))
}

// CloseFrame makes a whole frame around the codec's, or around the array if that is the smaller.
func (k *DeviceMap) CloseFrame(frame gpu.Buffer, array, result gpu.Ptr, s gpu.Stream) error {
	err := k.closeFrame.Launch(s, k.blocks(), threads, uint64(k.memory.Ptr), uint64(k.limits.Ptr()),
		uint64(frame.Ptr), uint64(frame.Size), uint64(array), uint64(k.limits.OpenResult()))
	if err != nil {
		return err
	}
	return k.limits.Seal(frame, result, s)
}

// OpenFrame reads what [DeviceMap.Inverse] needs of a frame, and clears [DeviceMap.InnerResult].
func (k *DeviceMap) OpenFrame(frame gpu.Buffer, s gpu.Stream) error {
	return k.open.Launch(s, 1, 32, uint64(k.memory.Ptr), uint64(k.limits.Ptr()), uint64(frame.Ptr), uint64(frame.Size))
}

// Inverse is [Map.Inverse] or [Join], or copies the array if the frame holds it as it is. It sets the status at result
// if any part of the frame was wrong.
func (k *DeviceMap) Inverse(array gpu.Ptr, frame gpu.Buffer, result gpu.Ptr, s gpu.Stream) error {
	err := k.inverse.Launch(s, k.blocks(), threads,
		uint64(k.memory.Ptr), uint64(array), uint64(k.floats()), uint64(frame.Ptr), uint64(result))
	if err != nil {
		return err
	}
	return k.limits.Check(frame, result, s)
}

// Workspace returns the bytes of device memory held, without those of the limits.
func (k *DeviceMap) Workspace() int { return k.memory.Size }

// Close frees that memory.
func (k *DeviceMap) Close() error { return k.device.Free(k.memory) }
