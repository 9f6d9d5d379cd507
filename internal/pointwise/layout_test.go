package pointwise

import (
	"testing"

	"github.com/gosz/gosz/gpu/gputest"
)

func TestLayoutsAgreeWithTheKernels(t *testing.T) {
	gputest.SameLayouts(t, "internal/pointwise/pointwise.cu", map[string]any{
		"pointwise::Map": Map{}, "pointwise::Shortcut": shortcut{},
	})
}
