package gpu_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/dev/gputest"
)

var module = gpu.NewModule(nil, "testdata/launch.cu")

func kernel(t *testing.T, device *gpu.Device, name string) *gpu.Kernel {
	k, err := device.Kernel(module, name)
	require.NoError(t, err)
	return k
}

// launch gives the kernel so many zeros ahead of its other arguments, and returns what it leaves in them.
func launch(t *testing.T, device *gpu.Device, k *gpu.Kernel, blocks, words int, args ...uint64) ([]uint64, error) {
	out := gputest.Upload(t, device, make([]byte, 8*words))
	err := k.Launch(gpu.Stream{}, blocks, 128, append([]uint64{uint64(out.Ptr)}, args...)...)
	return raw.View[uint64](gputest.Download(t, device, out)), err
}

func TestMostArguments(t *testing.T) {
	device := gputest.Simulator(t)
	k, args := kernel(t, device, "last_argument"), append(make([]uint64, wire.MaxArguments-2), 7)
	out, err := launch(t, device, k, 1, 1, args...)
	require.NoError(t, err)
	assert.Equal(t, []uint64{7}, out)
	_, err = launch(t, device, k, 1, 1, append(args, 8)...)
	assert.ErrorContains(t, err, "at most 24 arguments")
}

func TestACardWithoutMachineCodeLoadsThePTX(t *testing.T) {
	device := gputest.SecondSimulator(t)
	out, err := launch(t, device, kernel(t, device, "last_argument"), 1, 1, append(make([]uint64, 22), 7)...)
	require.NoError(t, err)
	assert.Equal(t, []uint64{7}, out)
}

func TestConstant(t *testing.T) {
	device, primes := gputest.Simulator(t), make([]byte, 12)
	found, err := device.Constant(module, "primes", primes)
	require.NoError(t, err)
	assert.True(t, found)
	assert.Equal(t, []uint32{2, 3, 5}, raw.View[uint32](primes))

	found, err = device.Constant(module, "absent", primes)
	require.NoError(t, err)
	assert.False(t, found)
	_, err = device.Constant(module, "primes", make([]byte, 13))
	assert.ErrorContains(t, err, "does not fit")
}

func TestSharedMemory(t *testing.T) {
	for kib, device := range map[int]*gpu.Device{
		227: gputest.Simulator(t), 64: gputest.SmallSimulator(t), 99: gputest.SecondSimulator(t),
	} {
		most := device.Info().SharedMemory
		require.Equal(t, kib<<10, most)
		large, small := kernel(t, device, "sum_shared"), kernel(t, device, "sum_shared")
		assert.ErrorContains(t, large.UseShared(most+1, -1), "bytes of shared memory")
		require.NoError(t, large.UseShared(most, 100))
		require.NoError(t, small.UseShared(1024, -1))
		for k, want := range map[*gpu.Kernel]int{large: 1, small: 16} {
			resident, err := k.Resident(128)
			require.NoError(t, err)
			assert.Equal(t, want, resident)
		}
		sums, err := launch(t, device, large, 2, 2, uint64(most/4))
		require.NoError(t, err, "a smaller use of the same function must not lower its limit")
		assert.Equal(t, slices.Repeat([]uint64{uint64(most / 4)}, 2), sums)
	}
}

func TestResidentBlocksOwnTheirSharedMemory(t *testing.T) {
	device := gputest.Scheduled(t, gputest.Schedule{Resident: 3, Order: gputest.Shuffled, Seed: 1})
	k := kernel(t, device, "sum_shared")
	require.NoError(t, k.UseShared(4000, -1))
	sums, err := launch(t, device, k, 9, 9, 1000)
	require.NoError(t, err)
	assert.Equal(t, slices.Repeat([]uint64{1000}, 9), sums)
}

func TestAPauseLetsOtherWarpsRun(t *testing.T) {
	device := gputest.Simulator(t)
	out, err := launch(t, device, kernel(t, device, "hand_over"), 2, 2)
	require.NoError(t, err)
	assert.Equal(t, []uint64{32, 32}, out)
}

func TestSchedules(t *testing.T) {
	chain := func(schedule gputest.Schedule, byTicket uint64) ([]uint64, error) {
		device := gputest.Scheduled(t, schedule)
		words, err := launch(t, device, kernel(t, device, "chain"), 6, 7, byTicket)
		return words[1:], err
	}
	ascending := []uint64{1, 2, 3, 4, 5, 6}

	_, err := chain(gputest.Schedule{Resident: 5, Order: gputest.Reversed}, 0)
	assert.ErrorContains(t, err, "the kernel hangs")
	blocks, err := chain(gputest.Schedule{Resident: 6, Order: gputest.Reversed}, 0)
	require.NoError(t, err)
	assert.Equal(t, ascending, blocks)

	blocks, err = chain(gputest.Schedule{Resident: 1, Order: gputest.Reversed}, 1)
	require.NoError(t, err)
	assert.Equal(t, []uint64{6, 5, 4, 3, 2, 1}, blocks)

	shuffled := gputest.Schedule{Resident: 2, Order: gputest.Shuffled, Seed: 5}
	blocks, err = chain(shuffled, 1)
	require.NoError(t, err)
	assert.ElementsMatch(t, ascending, blocks)
	assert.NotEqual(t, ascending, blocks)
	again, err := chain(shuffled, 1)
	require.NoError(t, err)
	assert.Equal(t, blocks, again)
}
