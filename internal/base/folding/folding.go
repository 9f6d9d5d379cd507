// Package folding gives an array another shape, so that a predictor runs along the axes that suit it.
//
// An axis that is left out is joined to the next faster one that is kept. That needs no copy. Those faster than any
// that is kept become the slowest, by a transposition.
package folding

import (
	"slices"
	"strings"
)

// Letters name the axes, from the fastest. Axes of one value do not count, and the last letter takes all the slower.
const Letters = "xyztu"

// MaxAxes is how many there are.
const MaxAxes = len(Letters)

// OptionType is that of the option that names the axes to keep, which codec.FoldOption makes.
const OptionType = "axes"

// A Set has a bit for each axis that is kept, from the fastest.
type Set uint

// Parse ignores what is not the letter of an axis.
func Parse(letters string) (s Set) {
	for axis, letter := range Letters {
		if strings.ContainsRune(letters, letter) {
			s |= 1 << axis
		}
	}
	return s
}

// Has reports whether an axis is kept.
func (s Set) Has(axis int) bool { return s>>axis&1 != 0 }

func (s Set) String() string {
	var letters []byte
	for axis := range MaxAxes {
		if s.Has(axis) {
			letters = append(letters, Letters[axis])
		}
	}
	return string(letters)
}

// Into folds a shape into as many extents as there is room for, from the fastest. Axes of one value are left out, the
// last extent takes all the slower axes, and those that are left over are one. It returns how many are not left over.
func Into(extents, shape []int) (rank int) {
	for axis := range extents {
		extents[axis] = 1
	}
	for _, extent := range slices.Backward(shape) {
		if extent != 1 {
			rank = min(rank+1, len(extents))
			extents[rank-1] *= extent
		}
	}
	return rank
}

// Extents returns those of the axes that have a letter, from the fastest.
func Extents(shape []int) []int {
	extents := make([]int, MaxAxes)
	return extents[:Into(extents, shape)]
}

// A View is a folded array.
type View struct {
	Shape []int // slowest first
	Moved int   // the product of the extents that have become the slowest
}

// View folds a shape. If the shape has none of the axes, it becomes a line.
func (s Set) View(shape []int) View {
	v := View{Moved: 1}
	for axis, extent := range Extents(shape) {
		switch {
		case s.Has(axis):
			v.Shape = slices.Insert(v.Shape, 0, extent)
		case len(v.Shape) > 0:
			v.Shape[0] *= extent
		default:
			v.Moved *= extent
		}
	}
	if len(v.Shape) == 0 {
		return View{[]int{v.Moved}, 1}
	}
	v.Shape[0] *= v.Moved
	return v
}

// Spacing takes how far apart the values of a grid lie along each axis of the view, and returns that for the axes of
// the array that was folded. It returns nil if they form no grid there.
func (v View) Spacing(shape, inView []int) []int {
	spacing, axis := slices.Repeat([]int{1}, len(shape)), len(shape)-1
	for moved := 1; moved < v.Moved; axis-- {
		moved *= shape[axis]
	}
	for k, joined := range slices.Backward(v.Shape) {
		if joined == 1 {
			continue
		}
		for shape[axis] == 1 {
			axis--
		}
		// Of the axes that are joined, the fastest takes the spacing. It must begin afresh with each of the others.
		if shape[axis] != joined && shape[axis]%inView[k] != 0 {
			return nil
		}
		spacing[axis] = inView[k]
		for ; axis >= 0 && joined > 1; axis-- {
			joined /= shape[axis]
		}
	}
	return spacing
}

// XYZ is [Into] for three axes.
func XYZ(shape []int) (extents [3]int) {
	Into(extents[:], shape)
	return extents
}
