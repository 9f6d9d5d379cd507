package limits

import (
	"testing"

	"github.com/gosz/gosz/internal/dev/gputest"
)

func TestLayoutsAgreeWithTheKernels(t *testing.T) {
	gputest.SameLayouts(t, "internal/frame/limits/limits.cu", map[string]any{
		"Limits": deviceLimits{}, "Workspace": workspace{},
	})
}
