package format2

import (
	"github.com/gosz/gosz/internal/base/records"
)

// The columns of a filter, and the bits after a weight's point.
const columns, weightBits = 32, 12

// A filter is the weights of all columns but the base.
type filter [columns]int32

func readFilter(r *records.Reader, allowed uint32) (f filter) {
	if r.Take(1) == 0 {
		return f
	}
	dropped := int(r.Take(3))
	for i := range f {
		if allowed>>i&1 != 0 && r.Take(1) == 1 {
			f[i] = r.TakeSigned(weightBits-dropped-3) << dropped
		}
	}
	return f
}
