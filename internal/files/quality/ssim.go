package quality

import (
	"math"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/folding"
	"github.com/gosz/gosz/internal/base/parallel"
)

const windowSide = 7

// windows says where an array's windows lie. Its arrays go x, y, z, and z is the slowest axis that there is.
type windows struct {
	Reference
	extents, sides, counts [3]int
}

func newWindows(shape codec.Shape, r Reference) windows {
	w := windows{Reference: r, extents: folding.XYZ(shape)}
	if e := w.extents; e[1] == 1 {
		w.extents = [3]int{1, 1, e[0]}
	} else if e[2] == 1 {
		w.extents = [3]int{e[0], 1, e[1]}
	}
	for axis, extent := range w.extents {
		w.sides[axis] = min(extent, windowSide)
		w.counts[axis] = extent - w.sides[axis] + 1
	}
	if shape.Len() < 2 || r.Min >= r.Max {
		w.counts = [3]int{}
	}
	return w
}

// moments are the sums of u, v, u² + v² and uv, where u and v are the original and the decoded value above the minimum,
// as shares of the range. A special value makes them NaN.
type moments struct{ u, v, squares, products float64 }

// slide sets each of dst to the sum of `side` of src, from the same place on and `pitch` apart.
func slide(dst, src []moments, side, pitch int) {
	for i := range dst {
		var m moments
		for k := range side {
			o := &src[i+k*pitch]
			m = moments{m.u + o.u, m.v + o.v, m.squares + o.squares, m.products + o.products}
		}
		dst[i] = m
	}
}

// score returns a window's similarity, with the constants of Wang and others and the sample covariance.
func (m moments) score(n, offset float64) float64 {
	const c1, c2 = 1e-4, 9e-4
	u, v := m.u/n, m.v/n
	variances, covariance := (m.squares/n-u*u-v*v)*n/(n-1), (m.products/n-u*v)*n/(n-1)
	u, v = u+offset, v+offset // The means count from zero, and not from the minimum.
	return (2*u*v + c1) * (2*covariance + c2) / ((u*u + v*v + c1) * (variances + c2))
}

// similarity sums the windows' scores. It takes them in bricks that fit the cache.
func similarity[T codec.Float](original, decoded []T, w windows) (total sums) {
	const side, perBrick = 32, 1 << 15 // in windows
	stepX, stepY := min(max(w.counts[0], 1), side), min(max(w.counts[1], 1), side)
	stepZ := perBrick / stepX / stepY
	var bricks []brick
	for z := 0; z < w.counts[2]; z += stepZ {
		for y := 0; y < w.counts[1]; y += stepY {
			for x := 0; x < w.counts[0]; x += stepX {
				counts := [3]int{min(stepX, w.counts[0]-x), min(stepY, w.counts[1]-y), min(stepZ, w.counts[2]-z)}
				bricks = append(bricks, brick{origin: [3]int{x, y, z}, counts: counts})
			}
		}
	}
	parts := make([]sums, len(bricks))
	parallel.Each(len(bricks), 8, func(first, end int) {
		var scratch []moments
		for i := first; i < end; i++ {
			scratch = appendMoments(scratch[:0], original, decoded, &w, bricks[i])
			parts[i] = w.score(scratch, bricks[i])
		}
	})
	for _, part := range parts {
		total.merge(part)
	}
	return total
}

// A brick is a box of windows.
type brick struct{ origin, counts [3]int }

// span returns the extents of the values that a brick's windows cover.
func (w *windows) span(b brick) (size [3]int) {
	for axis := range size {
		size[axis] = b.counts[axis] + w.sides[axis] - 1
	}
	return size
}

// appendMoments appends those of each single value under a brick.
func appendMoments[T codec.Float](dst []moments, original, decoded []T, w *windows, b brick) []moments {
	size, unit := w.span(b), w.unit()
	scaled := func(x T) float64 {
		if w.IsSpecial(float64(x)) {
			return math.NaN()
		}
		return (float64(x)/2 - w.Min/2) / unit
	}
	for z := b.origin[2]; z < b.origin[2]+size[2]; z++ {
		for y := b.origin[1]; y < b.origin[1]+size[1]; y++ {
			start := (z*w.extents[1]+y)*w.extents[0] + b.origin[0]
			for i := start; i < start+size[0]; i++ {
				u, v := scaled(original[i]), scaled(decoded[i])
				dst = append(dst, moments{u, v, u*u + v*v, u * v})
			}
		}
	}
	return dst
}

// score turns the values' moments into the windows', in place, and sums the windows' scores.
func (w *windows) score(m []moments, b brick) (s sums) {
	// A window's sum is separable: sum along z, then y, then x. Each lands at the window's first corner.
	size := w.span(b)
	pitches := [3]int{1, size[0], size[0] * size[1]}
	for axis := 2; axis >= 0; axis-- {
		shorter := m[:len(m)-(w.sides[axis]-1)*pitches[axis]]
		slide(shorter, m, w.sides[axis], pitches[axis])
		m = shorter
	}
	n, offset := float64(w.sides[0]*w.sides[1]*w.sides[2]), w.Min/2/w.unit()
	for z := range b.counts[2] {
		for y := range b.counts[1] {
			for _, window := range m[z*pitches[2]+y*pitches[1]:][:b.counts[0]] {
				if score := window.score(n, offset); !math.IsNaN(score) {
					s.windows++
					s.similarity += score
				}
			}
		}
	}
	return s
}
