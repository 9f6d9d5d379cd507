package gosz

import (
	"cmp"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/frame/limits"
	"github.com/gosz/gosz/internal/store/chunks"
)

// A Device says where a call on host memory runs. The zero value is [Auto].
type Device struct {
	kind     deviceKind
	ordinals []int // none for all
	open     []*gpu.Device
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

// GPU is the GPUs with the given ordinals, which share the chunks. A call fails with [gpu.ErrUnavailable] if one is
// absent, and with [gpu.ErrOutOfMemory] if it is too full.
func GPU(ordinal int, more ...int) Device {
	return Device{kind: kindGPU, ordinals: append([]int{ordinal}, more...)}
}

// AllGPUs is every GPU that the driver sees.
func AllGPUs() Device { return Device{kind: kindGPU} }

// On is GPUs that are already open.
func On(device *gpu.Device, more ...*gpu.Device) Device {
	d := Device{kind: kindGPU, open: append([]*gpu.Device{device}, more...)}
	for _, device := range d.open {
		d.ordinals = append(d.ordinals, device.Info().Ordinal)
	}
	return d
}

var gpuName = regexp.MustCompile(`^(?:gpu|cuda)(?:[:=-]?(all|\d{1,4}(?:,\d{1,4})*))?$`)

// ParseDevice reads "auto", "cpu", "gpu", "gpu:N", "gpu:0,1" or "gpu:all", in any letter case.
func ParseDevice(text string) (Device, error) {
	name := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	match := gpuName.FindStringSubmatch(name)
	switch {
	case name == "auto":
		return Auto(), nil
	case name == "cpu":
		return CPU(), nil
	case match == nil:
		return Device{}, fmt.Errorf("unknown device %q: use auto, cpu, gpu, gpu:N, gpu:0,1 or gpu:all", text)
	case match[1] == "all":
		return AllGPUs(), nil
	}
	d := Device{kind: kindGPU}
	for number := range strings.SplitSeq(match[1], ",") {
		ordinal, _ := strconv.Atoi("0" + number) // The pattern has checked it.
		if !slices.Contains(d.ordinals, ordinal) {
			d.ordinals = append(d.ordinals, ordinal)
		}
	}
	return d, nil
}

func (d Device) String() string {
	if d.kind != kindGPU {
		return [...]string{kindAuto: "auto", kindCPU: "cpu"}[d.kind]
	} else if d.ordinals == nil {
		return "gpu:all"
	}
	return "gpu:" + strings.ReplaceAll(strings.Trim(fmt.Sprint(d.ordinals), "[]"), " ", ",")
}

// Open returns the GPUs that d stands for, or none for the CPU. [Auto] gives the first GPU if it can run the kernels.
func (d Device) Open() (devices []*gpu.Device, err error) {
	switch {
	case d.kind == kindCPU || d.open != nil:
		return d.open, nil
	case d.kind == kindAuto:
		devices, _ = GPU(0).Open()
		return devices, nil
	case d.ordinals == nil:
		infos, err := gpu.Devices()
		if err != nil {
			return nil, err
		}
		for _, info := range infos {
			d.ordinals = append(d.ordinals, info.Ordinal)
		}
	}
	for _, ordinal := range d.ordinals {
		device, err := gpu.Open(ordinal)
		if err == nil {
			err = device.Load(limits.Module)
		}
		if err != nil {
			return nil, err
		}
		devices = append(devices, device)
	}
	return devices, nil
}

// What decides whether work gains by the GPU, in seconds and bytes a second. The bus sets the GPU's rate.
const (
	gpuStartTime = 0.5
	gpuCallTime  = 0.002
	gpuRate      = 30e9
	slowCoreRate = 0.3e9 // for a codec that states none; interpolation and the fitted codecs run at about this
)

func timeOnGPU(size int) float64 { return gpuCallTime + float64(size)/gpuRate }

// gainsByGPU is told the seconds that starting the driver still has to make up for.
func gainsByGPU(work chunks.Work, cores int, start float64) bool {
	cpuRate := cmp.Or(work.CoreRate, slowCoreRate) * float64(cores)
	return start+timeOnGPU(work.Size) < float64(work.Size)/cpuRate
}

// forgone is the nanoseconds that a running GPU would have saved the calls so far. No one call may pay for starting
// the driver, but a program that has lost as much by not starting it will probably go on losing.
var forgone atomic.Int64

func ranOnCPU(work chunks.Work, took time.Duration) {
	if gainsByGPU(work, runtime.GOMAXPROCS(0), 0) {
		forgone.Add(max(int64(took)-int64(timeOnGPU(work.Size)*1e9), 0))
	}
}

func startCost() float64 {
	if gpu.IsOpen(0) {
		return 0
	}
	return max(gpuStartTime-time.Duration(forgone.Load()).Seconds(), 0)
}

// forWork is Open for some work. If [Auto] wants a GPU that is present but cannot have it, it says why.
func (d Device) forWork(work chunks.Work, passedOver func(cause error)) ([]*gpu.Device, error) {
	if d.kind != kindAuto {
		return d.Open()
	}
	if !gainsByGPU(work, runtime.GOMAXPROCS(0), startCost()) {
		return nil, nil
	}
	devices, err := GPU(0).Open()
	if err != nil && gpu.IsPresent() {
		passedOver(err)
	}
	return devices, nil
}
