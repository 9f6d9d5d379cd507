package bench

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"time"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/gpu"
)

// A setup is the hardware and the versions that a run had.
type setup struct {
	Time    time.Time `json:"time"`
	CPU     string    `json:"cpu"`
	Cores   int       `json:"cores"`
	GPUs    []card    `json:"gpus"`
	System  string    `json:"system"`
	Go      string    `json:"go"`
	Gosz    string    `json:"gosz"`
	Command string    `json:"command"` // for the caller to set
}

// A card is a GPU, with what a copy within its memory reads and writes, in bytes a second.
type card struct {
	gpu.Info
	CopyBandwidth float64 `json:"copy_bytes_per_second"` // zero if the card had no room to measure it
}

var cpuModel = regexp.MustCompile(`(?m)^model name\s*:\s*(.+)$`)

func describeMachine(devices []*gpu.Device) setup {
	m := setup{
		Time:   time.Now().UTC().Truncate(time.Second),
		CPU:    runtime.GOARCH,
		Cores:  runtime.GOMAXPROCS(0),
		GPUs:   []card{},
		System: runtime.GOOS + "/" + runtime.GOARCH,
		Go:     runtime.Version(),
		Gosz:   gosz.Version,
	}
	text, _ := os.ReadFile("/proc/cpuinfo") // Other systems get the architecture alone.
	if match := cpuModel.FindSubmatch(text); match != nil {
		m.CPU = string(match[1])
	}
	for _, device := range devices {
		if device != nil {
			// After a failure the rows have no share, and they report any fault of the device themselves.
			bandwidth, _ := measureCopy(device)
			m.GPUs = append(m.GPUs, card{device.Info(), bandwidth})
		}
	}
	return m
}

// measureCopy copies 512 MiB, or less on a small card, and returns the bytes read and written in a second.
func measureCopy(device *gpu.Device) (_ float64, err error) {
	size := min(512<<20, device.Info().Memory/128)
	memory, err := device.Alloc(2 * size)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, device.Free(memory)) }()
	src, dst := memory.Slice(0, size), memory.Slice(size, 2*size)
	speed, err := timeCalls(2*size, mostRuns, func() error {
		return errors.Join(device.Copy(dst, src, defaultStream), device.Synchronize(defaultStream))
	})
	return speed.Median, err
}

func (m setup) copyBandwidth(device *gpu.Device) float64 {
	for _, c := range m.GPUs {
		if c.Ordinal == device.Info().Ordinal {
			return c.CopyBandwidth
		}
	}
	return 0
}

func deviceName(device *gpu.Device, threads int) string {
	switch {
	case device != nil:
		return fmt.Sprintf("%v (%s)", device, device.Info().Name)
	case threads == 1:
		return "cpu (1 core)"
	}
	return fmt.Sprintf("cpu (%d cores)", threads)
}
