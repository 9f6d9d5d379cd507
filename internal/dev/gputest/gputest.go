// Package gputest gives tests a device to run kernels on: a real GPU where there is one, and a simulator.
//
// The simulator compiles a module's .cu file with the host's C++ compiler and stands in for the driver. It finds
// faults of logic, indexing and alignment. Only a real GPU shows races and speed.
//
// With GOSZ_TEST_GPU=1 in the environment, a missing GPU fails the test and the simulator is left out.
package gputest

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/gpu"
)

func gpuRequired() bool { return os.Getenv("GOSZ_TEST_GPU") != "" }

// Real returns the first GPU, or skips the test.
func Real(t testing.TB) *gpu.Device {
	t.Helper()
	device, err := gpu.Open(0)
	if err != nil && !gpuRequired() {
		t.Skip(err)
	}
	require.NoError(t, err)
	return device
}

// Simulator returns a simulated device, or skips the test where one cannot run. A block may have 227 KiB of shared
// memory. Blocks run one at a time, in order.
func Simulator(t testing.TB) *gpu.Device { return simulated(t, 0) }

// SmallSimulator returns a simulated device that has 1 MiB of memory, and 64 KiB of shared memory a block.
func SmallSimulator(t testing.TB) *gpu.Device { return simulated(t, 1) }

// SecondSimulator returns a simulated device like that of [Simulator], with memory of its own, and 99 KiB of
// shared memory a block.
func SecondSimulator(t testing.TB) *gpu.Device { return simulated(t, 2) }

// A Schedule says how a simulated device runs the blocks of a launch.
type Schedule struct {
	Resident int // how many run at once, taking turns at seeded pauses, barriers, warp-wide calls and atomics
	Order    Order
	Seed     uint64
}

// An Order is that in which the blocks of a launch start.
type Order int

// The orders. A card promises none.
const (
	Ascending Order = iota
	Reversed
	Shuffled
)

// Scheduled returns a new device like that of [Simulator] that follows the schedule. The same launches then run the
// same way each time. As on every simulated device, a launch whose threads only wait fails with "the kernel hangs".
func Scheduled(t testing.TB, schedule Schedule) *gpu.Device {
	t.Helper()
	Simulator(t) // It skips the test where none can run.
	card := cards[0]
	card.Schedule = schedule
	device, err := card.open()
	require.NoError(t, err)
	return device
}

// Each runs test as the subtests "simulator" and "gpu".
func Each(t *testing.T, test func(t *testing.T, device *gpu.Device)) {
	t.Run("simulator", func(t *testing.T) { test(t, Simulator(t)) })
	t.Run("gpu", func(t *testing.T) { test(t, Real(t)) })
}

// Alloc returns device memory that lasts until the test ends.
func Alloc(t testing.TB, device *gpu.Device, size int) gpu.Buffer {
	t.Helper()
	buffer, err := device.Alloc(size)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, device.Free(buffer)) })
	return buffer
}

// Upload returns a copy of data on the device that lasts until the test ends.
func Upload(t testing.TB, device *gpu.Device, data []byte) gpu.Buffer {
	t.Helper()
	buffer := Alloc(t, device, len(data))
	require.NoError(t, device.Upload(buffer, data, gpu.Stream{}))
	return buffer
}

// Download waits for the default stream and returns the contents of buffer.
func Download(t testing.TB, device *gpu.Device, buffer gpu.Buffer) []byte {
	t.Helper()
	data := make([]byte, buffer.Size)
	require.NoError(t, device.Download(data, buffer, gpu.Stream{}))
	return data
}
