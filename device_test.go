package gosz

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyJobsThatGainStartTheGPU(t *testing.T) {
	assert.False(t, gainsByGPU(1<<20, 2, false))
	assert.False(t, gainsByGPU(1<<10, 2, true))
	assert.False(t, gainsByGPU(100<<20, 16, false))
	assert.True(t, gainsByGPU(100<<20, 16, true))
	assert.True(t, gainsByGPU(1<<30, 2, false))
}
