package interleaved

import (
	"testing"

	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/stage/ans"
)

func TestLayoutsAgreeWithTheKernels(t *testing.T) {
	gputest.SameLayouts(t, "internal/frame/payload/interleaved/interleaved.cu", map[string]any{
		"interleaved::Plan": plan{}, "ans::Builtins": ans.Builtins{},
	})
}
