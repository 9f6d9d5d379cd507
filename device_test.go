package gosz

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/store/chunks"
	"github.com/gosz/gosz/variants/cuszp"
	"github.com/gosz/gosz/variants/lpc"
)

func TestOnlyJobsThatGainStartTheGPU(t *testing.T) {
	assert.False(t, gainsByGPU(chunks.Work{Size: 1 << 20}, 2, gpuStartTime))
	assert.False(t, gainsByGPU(chunks.Work{Size: 1 << 10}, 2, 0))
	assert.False(t, gainsByGPU(chunks.Work{Size: 100 << 20}, 16, gpuStartTime))
	assert.True(t, gainsByGPU(chunks.Work{Size: 100 << 20}, 16, 0))
	assert.True(t, gainsByGPU(chunks.Work{Size: 8 << 30, CoreRate: lpc.Codec.Info().CoreRate}, 16, gpuStartTime))
	assert.False(t, gainsByGPU(chunks.Work{Size: 8 << 30, CoreRate: cuszp.Codec.Info().CoreRate}, 16, gpuStartTime))
}

func TestSlowCallsOnTheCPUAddUpToAStart(t *testing.T) {
	if gpu.IsOpen(0) {
		t.Skip("the driver runs already")
	}
	defer forgone.Store(forgone.Swap(0))
	ranOnCPU(chunks.Work{Size: 1 << 10}, time.Hour)
	assert.InDelta(t, gpuStartTime, startCost(), 0, "a GPU would not have helped")
	if work := (chunks.Work{Size: 1 << 30}); gainsByGPU(work, runtime.GOMAXPROCS(0), 0) {
		ranOnCPU(work, 400*time.Millisecond)
		assert.InDelta(t, 0.14, startCost(), 0.01)
		ranOnCPU(work, 400*time.Millisecond)
		assert.Zero(t, startCost())
	}
}
