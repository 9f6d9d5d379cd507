//go:build cuda

package gosz_test

import (
	"runtime"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"gorgonia.org/cu"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
)

func TestGorgoniasPointersAndStreams(t *testing.T) {
	device := gputest.Real(t)
	values := wave[float32](30000)
	plan := newPlan(t, device, gosz.Shape{100, 300}, gosz.Abs(0.01))

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	context, err := cu.Device(0).RetainPrimaryCtx()
	require.NoError(t, err)
	require.NoError(t, cu.SetCurrentContext(context))
	stream, err := cu.MakeStream(cu.DefaultStream)
	require.NoError(t, err)
	size := plan.ArraySize()
	memory, err := cu.MemAlloc(int64(size + plan.MaxFrameSize()))
	require.NoError(t, err)
	require.NoError(t, cu.MemcpyHtoD(memory, unsafe.Pointer(&values[0]), int64(size)))

	array, frame := gpu.Buffer{Ptr: memory, Size: size}, gpu.Buffer{
		Ptr: memory + cu.DevicePtr(size), Size: plan.MaxFrameSize(),
	}
	_, err = plan.Compress(frame, array, stream)
	require.NoError(t, err)
	require.NoError(t, cu.MemsetD8(memory, 0, int64(size)))
	require.NoError(t, plan.Decompress(array, frame, stream))

	decoded := make([]float32, len(values))
	require.NoError(t, cu.MemcpyDtoH(unsafe.Pointer(&decoded[0]), memory, int64(size)))
	require.InDeltaSlice(t, values, decoded, 0.01)
	require.NoError(t, cu.MemFree(memory))
	require.NoError(t, stream.Destroy())
}
