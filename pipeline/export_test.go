package pipeline

import "testing"

// TakeFastPathAlways lets arrays of any size take the fast path, until a test that is not parallel ends.
func TakeFastPathAlways(t *testing.T) {
	before := leastFastTiles
	leastFastTiles = 0
	t.Cleanup(func() { leastFastTiles = before })
}
