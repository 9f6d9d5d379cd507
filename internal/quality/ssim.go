package quality

import (
	"math"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/parallel"
	"github.com/gosz/gosz/stage/tile"
)

const windowSide = 7

// windows says where an array's windows lie. Its arrays go x, y, z, and z is the slowest axis that there is.
type windows struct {
	Reference
	extents, sides, counts [3]int
}

func newWindows(shape codec.Shape, r Reference) windows {
	w := windows{Reference: r, extents: tile.Fold(shape)}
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

// moments are the sums of u, v, u² + v² and uv, where u and v are the two values above the minimum, as shares of the range.
// A special value makes them NaN.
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
	u, v = u+offset, v+offset
	return (2*u*v + c1) * (2*covariance + c2) / ((u*u + v*v + c1) * (variances + c2))
}

// similarity takes the windows in bricks that fit the cache.
func similarity[T codec.Float](original, decoded []T, w windows) (total sums) {
	var steps, bricks [3]int
	for axis, room := 0, 1<<15; axis < 3; axis++ {
		if steps[axis] = max(min(w.counts[axis], 32), 1); axis == 2 {
			steps[axis] = room
		}
		bricks[axis], room = parallel.Count(w.counts[axis], steps[axis]), room/steps[axis]
	}
	parts := make([]sums, bricks[0]*bricks[1]*bricks[2])
	unit, n := w.unit(), float64(w.sides[0]*w.sides[1]*w.sides[2])
	scaled := func(x T) float64 {
		if w.IsSpecial(float64(x)) {
			return math.NaN()
		}
		return (float64(x)/2 - w.Min/2) / unit
	}
	parallel.Each(len(parts), 8, func(first, end int) {
		var brick []moments
		for index := first; index < end; index++ {
			var origin, counts, size [3]int
			for axis, rest := 0, index; axis < 3; axis, rest = axis+1, rest/bricks[axis] {
				origin[axis] = rest % bricks[axis] * steps[axis]
				counts[axis] = min(steps[axis], w.counts[axis]-origin[axis])
				size[axis] = counts[axis] + w.sides[axis] - 1
			}
			brick = brick[:0]
			for row := range size[1] * size[2] {
				at := ((origin[2]+row/size[1])*w.extents[1]+origin[1]+row%size[1])*w.extents[0] + origin[0]
				for i := at; i < at+size[0]; i++ {
					u, v := scaled(original[i]), scaled(decoded[i])
					brick = append(brick, moments{u, v, u*u + v*v, u * v})
				}
			}
			for axis, pitch := 2, size[0]*size[1]; axis >= 0; axis, pitch = axis-1, pitch/size[max(axis-1, 0)] {
				brick = brick[:len(brick)-(w.sides[axis]-1)*pitch]
				slide(brick, brick[:cap(brick)], w.sides[axis], pitch)
			}
			for row := range counts[1] * counts[2] {
				for _, m := range brick[(row/counts[1]*size[1]+row%counts[1])*size[0]:][:counts[0]] {
					if score := m.score(n, w.Min/2/unit); score == score {
						parts[index].windows, parts[index].similarity = parts[index].windows+1, parts[index].similarity+score
					}
				}
			}
		}
	})
	for _, part := range parts {
		total.merge(part)
	}
	return total
}
