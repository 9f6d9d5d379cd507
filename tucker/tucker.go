// Package tucker reduces a sparse tensor to a small core and one factor for each mode, on GPUs or on all CPU cores.
//
// It fits the listed entries alone, by alternating least squares: a cell that is not listed is unknown, not zero.
// Entries stream from disk through host memory to the GPUs, so a tensor may be larger than either memory.
package tucker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/tucker/internal/tns"
)

// The limits of a decomposition.
const (
	MaxOrder   = tns.MaxOrder
	maxRank    = 50
	maxStreams = 64
	minMemory  = 1 << 20 // for either limit
)

// Options control a decomposition. Start from [Defaults].
type Options struct {
	// Ranks has one rank for all modes, or one for each. A rank above its mode's size is lowered to that.
	Ranks []int
	// Shape gives the modes' sizes. Without it, a mode ends at its largest index.
	Shape []int
	// Lambda weighs the squared norm of each row of a factor, against the squared error of values of unit RMS.
	Lambda float64
	// The run ends after so many Iterations, or once one moves the fit by less than Tolerance.
	Iterations int
	Tolerance  float64
	// HoldOut is the share of entries that the model is tested on, and not fitted to.
	HoldOut float64
	// Seed chooses the random start and the entries to hold out.
	Seed uint64
	// FixedCore keeps the random core, as P-Tucker and GSP-Tucker do. The fit can then be far worse.
	FixedCore bool

	Device gosz.Device
	// Streams is the number of batches that may be on their way to each GPU at once.
	Streams int
	// Memory limits the bytes held on the host, and DeviceMemory those on each GPU, where 0 is half of the GPU's.
	Memory, DeviceMemory int
	// SpillFolder takes the entries that Memory cannot hold. If it is empty, the system's temporary folder does.
	SpillFolder string

	// Progress, if set, is called after each iteration.
	Progress func(Iteration)
	// Notice, if set, is told why a GPU that is present was passed over.
	Notice func(text string)
}

// Defaults returns the options of the command.
func Defaults() Options {
	return Options{
		Ranks: []int{10}, Lambda: 0.001, Iterations: 20, Tolerance: 1e-4, Seed: 1, Streams: 4, Memory: 4 << 30,
	}
}

// Check returns the error that [Decompose] would give for the options alone.
func (o Options) Check() error {
	for _, rank := range o.Ranks {
		if rank < 1 || rank > maxRank {
			return fmt.Errorf("a rank must be from 1 to %d, not %d", maxRank, rank)
		}
	}
	for _, size := range o.Shape {
		if size < 1 || size > tns.MaxIndex {
			return fmt.Errorf("a mode's size must be from 1 to %d, not %d", tns.MaxIndex, size)
		}
	}
	switch {
	case len(o.Ranks) == 0:
		return errors.New("no rank is given")
	case !(o.Lambda >= 0) || math.IsInf(o.Lambda, 0):
		return fmt.Errorf("lambda must be 0 or more and finite, not %v", o.Lambda)
	case !(o.Tolerance >= 0):
		return fmt.Errorf("the tolerance must be 0 or more, not %v", o.Tolerance)
	case o.Iterations < 1:
		return fmt.Errorf("there must be at least 1 iteration, not %d", o.Iterations)
	case !(o.HoldOut >= 0 && o.HoldOut < 1):
		return fmt.Errorf("the share to hold out must be at least 0 and less than 1, not %v", o.HoldOut)
	case o.Streams < 1 || o.Streams > maxStreams:
		return fmt.Errorf("there must be from 1 to %d streams, not %d", maxStreams, o.Streams)
	case o.Memory < minMemory:
		return fmt.Errorf("the host's memory limit must be at least 1 MiB, not %d bytes", o.Memory)
	case o.DeviceMemory != 0 && o.DeviceMemory < minMemory:
		return fmt.Errorf("the GPU's memory limit must be at least 1 MiB, not %d bytes", o.DeviceMemory)
	}
	return nil
}

// A Score says how well the model matches a set of entries. It is zero for an empty set.
type Score struct {
	Entries int     `json:"entries"`
	Fit     float64 `json:"fit"`  // 1 − ‖residual‖ / ‖values‖
	RMSE    float64 `json:"rmse"` // in the values' units
}

// An Iteration is one update of every factor, and then of the core.
type Iteration struct {
	Number   int           `json:"number"` // from 1
	Training Score         `json:"training"`
	HeldOut  Score         `json:"held_out"`
	Time     time.Duration `json:"nanoseconds"`
}

// A Result is a model, whose factors have orthonormal columns, and how it was reached.
type Result struct {
	Model
	Iterations []Iteration // the last one scores the model
	Converged  bool        // whether the tolerance ended the run
	Devices    []string    // such as "cpu" or "gpu:0"
}

// Decompose fits a model to the tensor. The same entries, options and devices give the same bits.
// It leaves no file behind, however it ends.
func Decompose(ctx context.Context, tensor Tensor, o Options) (_ *Result, err error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	// The driver takes some tenths of a second to start, which it does while the entries load.
	open := sync.OnceValues(func() ([]*gpu.Device, error) { return openDevices(o.Device) })
	loading, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	isAuto := o.Device.String() == gosz.Auto().String()
	go func() {
		if _, err := open(); err != nil && !isAuto {
			stop(err)
		}
	}()
	data, err := load(loading, tensor, &o)
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, data.close()) }()

	var workers []worker
	devices, err := open()
	if err == nil {
		workers, err = newGPUWorkers(devices, data)
	}
	if err != nil && !isAuto {
		return nil, err
	}
	if err != nil && o.Notice != nil && gpu.IsPresent() {
		o.Notice(fmt.Sprintf("the decomposition runs on the CPU: %v", err))
	}
	if len(workers) == 0 {
		workers = []worker{newCPUWorker(data)}
	}
	defer func() { err = cmp.Or(err, closeAll(workers)) }()
	return newSolver(data, workers).run(ctx)
}

func openDevices(device gosz.Device) ([]*gpu.Device, error) {
	if device.String() == gosz.Auto().String() {
		device = gosz.GPU(0)
	}
	devices, err := device.Open()
	for _, d := range devices {
		err = cmp.Or(err, d.Load(module))
	}
	return devices, err
}
