package gosz

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/gpu"
)

func TestOnlyJobsThatGainStartTheGPU(t *testing.T) {
	assert.False(t, gainsByGPU(1<<20, 2, gpuStartTime))
	assert.False(t, gainsByGPU(1<<10, 2, 0))
	assert.False(t, gainsByGPU(100<<20, 16, gpuStartTime))
	assert.True(t, gainsByGPU(100<<20, 16, 0))
	assert.True(t, gainsByGPU(1<<30, 2, gpuStartTime))
}

func TestSlowCallsOnTheCPUAddUpToAStart(t *testing.T) {
	if gpu.IsOpen(0) {
		t.Skip("the driver runs already")
	}
	defer forgone.Store(forgone.Swap(0))
	ranOnCPU(1<<10, time.Hour)
	assert.InDelta(t, gpuStartTime, startCost(), 0, "a GPU would not have helped")
	if size := 1 << 30; gainsByGPU(size, runtime.GOMAXPROCS(0), 0) {
		ranOnCPU(size, 400*time.Millisecond)
		assert.InDelta(t, 0.15, startCost(), 0.01)
		ranOnCPU(size, 400*time.Millisecond)
		assert.Zero(t, startCost())
	}
}
