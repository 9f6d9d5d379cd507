package gosz

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/stage/survey"
)

// A Device says where a call on host memory runs. The zero value is [Auto].
type Device struct {
	kind    deviceKind
	ordinal int
	open    *gpu.Device
}

type deviceKind int

const (
	kindAuto deviceKind = iota
	kindCPU
	kindGPU
)

// Auto is the first GPU if the job gains by it and it can do the job, and otherwise the CPU.
func Auto() Device { return Device{} }

// CPU is all the CPU's cores.
func CPU() Device { return Device{kind: kindCPU} }

// GPU is the GPU with the given ordinal. A call fails with [gpu.ErrUnavailable] if it is absent,
// and with [gpu.ErrOutOfMemory] if it is too full.
func GPU(ordinal int) Device { return Device{kind: kindGPU, ordinal: ordinal} }

// On is a GPU that is already open.
func On(device *gpu.Device) Device {
	return Device{kind: kindGPU, ordinal: device.Info().Ordinal, open: device}
}

var gpuName = regexp.MustCompile(`^(?:gpu|cuda)(?:[:=-]?(\d{1,4}))?$`)

// ParseDevice reads "auto", "cpu", "gpu" or "gpu:N", in any letter case.
func ParseDevice(text string) (Device, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	switch match := gpuName.FindStringSubmatch(name); {
	case name == "auto":
		return Auto(), nil
	case name == "cpu":
		return CPU(), nil
	case match != nil:
		ordinal, err := strconv.Atoi("0" + match[1])
		return GPU(ordinal), err
	}
	return Device{}, fmt.Errorf("unknown device %q: use auto, cpu, gpu or gpu:N", text)
}

func (d Device) String() string {
	return [...]string{kindAuto: "auto", kindCPU: "cpu", kindGPU: "gpu:" + strconv.Itoa(d.ordinal)}[d.kind]
}

// Open returns the GPU that d stands for, or nil for the CPU. [Auto] gives the first GPU if it can run the kernels.
func (d Device) Open() (*gpu.Device, error) {
	if d.kind == kindCPU || d.open != nil {
		return d.open, nil
	}
	device, err := gpu.Open(d.ordinal)
	if err == nil {
		err = device.Load(survey.Module)
	}
	switch {
	case err == nil:
		return device, nil
	case d.kind == kindAuto:
		return nil, nil
	}
	return nil, err
}

// What decides whether a job gains by the GPU, in seconds and bytes a second. The bus sets the GPU's rate,
// and a core's lies between those of the fastest codec and the slowest.
const (
	gpuStartTime = 0.5
	gpuCallTime  = 0.002
	gpuRate      = 7e9
	coreRate     = 0.1e9
)

func gainsByGPU(size, cores int, started bool) bool {
	onGPU := gpuCallTime + float64(size)/gpuRate
	if !started {
		onGPU += gpuStartTime
	}
	return onGPU < float64(size)/(coreRate*float64(cores))
}

// An engine makes and reads frames in host memory.
type engine interface {
	EncodeFrame(dst []byte, c codec.Codec, src Array, p codec.Params) ([]byte, error)
	DecodeFrame(dst Array, data []byte, resolve codec.Resolver) error
}

type cpuEngine struct{}

func (cpuEngine) EncodeFrame(dst []byte, c codec.Codec, src Array, p codec.Params) ([]byte, error) {
	return codec.EncodeFrame(dst, c, src, p)
}

func (cpuEngine) DecodeFrame(dst Array, data []byte, resolve codec.Resolver) error {
	return codec.DecodeFrame(dst, data, resolve)
}

// run does a job of `size` bytes on the device. The job appends to dst, and must be safe to start again.
func run[T any](dst []T, d Device, codecs []codec.Codec, size int, job func(engine) ([]T, error)) ([]T, error) {
	cpuOnly := slices.ContainsFunc(codecs, func(c codec.Codec) bool {
		_, ok := c.(codec.Accelerated)
		return !ok
	})
	if d.kind == kindAuto && (cpuOnly || !gainsByGPU(size, runtime.GOMAXPROCS(0), gpu.IsOpen(0))) {
		d = CPU()
	}
	device, err := d.Open()
	if err != nil {
		return dst, err
	}
	if device == nil {
		return job(cpuEngine{})
	}
	out, err := offload(device, job)
	if d.kind == kindAuto && (errors.Is(err, gpu.ErrOutOfMemory) || errors.Is(err, gpu.ErrUnavailable)) {
		return job(cpuEngine{})
	}
	if err != nil {
		return dst, err
	}
	return out, nil
}

func offload[T any](device *gpu.Device, job func(engine) ([]T, error)) ([]T, error) {
	o, err := codec.NewOffload(device)
	if err != nil {
		return nil, err
	}
	out, err := job(o)
	return out, cmp.Or(err, o.Close())
}
