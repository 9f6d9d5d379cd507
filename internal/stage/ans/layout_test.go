package ans

import (
	"testing"

	"github.com/gosz/gosz/internal/dev/gputest"
)

func TestLayouts(t *testing.T) {
	gputest.SameLayouts(t, "internal/stage/ans/call.cuh", map[string]any{
		"ans::Plan": plan{}, "ans::Alphabet": deviceAlphabet{}, "ans::Context": deviceContext{},
	})
}
