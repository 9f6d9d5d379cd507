package narrow

import (
	"testing"

	"github.com/gosz/gosz/internal/dev/gputest"
)

func TestLayouts(t *testing.T) {
	gputest.SameLayouts(t, "internal/frame/narrow/narrow.cu", map[string]any{"narrow::Workspace": workspace{}})
}
