// Package gputest runs tests of kernels in a simulator, which needs only a C++17 compiler, and on any GPU.
package gputest

import (
	"testing"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
)

// Each runs a test in the simulator and on a GPU, as subtests. It skips the second where there is none.
func Each(t *testing.T, test func(t *testing.T, device *gpu.Device)) { gputest.Each(t, test) }

// SameLayouts checks that Go structs have the layouts of their twins in a CUDA source, which is named from the root of
// gosz. The keys are the twins' names in namespace gosz.
func SameLayouts(t *testing.T, source string, twins map[string]any) {
	t.Helper()
	gputest.SameLayouts(t, source, twins)
}
