package gpu_test

import (
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
)

func TestCopiesFromManyGoroutines(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		var all sync.WaitGroup
		for _, size := range []int{0, 1, 4097, 2 << 20, 2<<20 + 1, 21<<20 + 3} {
			buffer := gputest.Alloc(t, device, size)
			all.Go(func() {
				sent, received := make([]byte, size), make([]byte, size)
				_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(sent)
				assert.NoError(t, device.Upload(buffer, sent, gpu.Stream{}))
				assert.NoError(t, device.Download(received, buffer, gpu.Stream{}))
				assert.True(t, string(sent) == string(received), "%d bytes", size)
			})
		}
		all.Wait()
		assert.ErrorContains(t, device.Upload(gputest.Alloc(t, device, 4), make([]byte, 5), gpu.Stream{}),
			"does not fit")
	})
}

func TestAllocWithClearsTheRest(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		before := device.Allocated()
		buffer, err := device.AllocWith([]byte{1, 2}, 5)
		require.NoError(t, err)
		assert.Equal(t, before+5, device.Allocated())
		assert.Equal(t, []byte{1, 2, 0, 0, 0}, gputest.Download(t, device, buffer))
		require.NoError(t, device.Free(buffer))
		assert.Equal(t, before, device.Allocated())
	})
}

func TestOutOfMemory(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		_, err := device.Alloc(1 << 42)
		assert.ErrorIs(t, err, gpu.ErrOutOfMemory)
		assert.ErrorContains(t, err, "4398046511104 bytes")
	})
}

func TestAbsentDevice(t *testing.T) {
	_, err := gpu.Open(99)
	assert.ErrorIs(t, err, gpu.ErrUnavailable)
	assert.False(t, gpu.IsOpen(99))
}

func TestKernelsThatDoNotLoad(t *testing.T) {
	assert.ErrorIs(t, gputest.Real(t).Load(gpu.NewModule([]byte("not a module"), "")), gpu.ErrUnavailable)
}
