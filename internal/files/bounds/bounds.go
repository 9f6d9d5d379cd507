// Package bounds is the error bounds of a file's variables, and the TOML file in which people keep them.
// The command and the Python package both read that file through it.
package bounds

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/cf"
)

// Modes are those that a variable's own bound may have.
var Modes = []codec.Mode{codec.Absolute, codec.Relative, codec.Pointwise, codec.LevelRelative, codec.PeakSNR}

// ModeNamed returns the one of [Modes] that has a name, in any letter case.
func ModeNamed(name string) (codec.Mode, bool) {
	at := slices.IndexFunc(Modes, func(mode codec.Mode) bool { return strings.EqualFold(name, mode.String()) })
	return Modes[max(at, 0)], at >= 0
}

// A Var gives some variables a bound of their own.
type Var struct {
	cf.Selector
	Bound codec.Bound `json:"bound"` // zero for the file's bound, unless the selector says exact
}

// Join returns the bound that a user means by several, which is zero for none. An absolute one beside a point-wise
// one is its floor.
func Join(bounds []codec.Bound) (codec.Bound, error) {
	byMode := func(a, b codec.Bound) int { return cmp.Compare(a.Mode, b.Mode) }
	sorted := slices.SortedFunc(slices.Values(bounds), byMode)
	switch {
	case len(sorted) == 2 && sorted[0].Mode == codec.Absolute && sorted[1].Mode == codec.Pointwise:
		return sorted[1].WithFloor(sorted[0].Value), nil
	case len(sorted) > 1:
		return codec.Bound{}, fmt.Errorf("give one error bound or budget, not %d: %v; only pwrel and abs go together",
			len(bounds), bounds)
	}
	return cmp.Or(sorted...), nil
}
