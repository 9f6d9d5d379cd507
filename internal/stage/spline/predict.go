package spline

import "math"

// interpolate sets one of the box's lines to the spline along an axis, for the points of a parity, and returns it.
// It assumes that every neighbour in the box is usable. The nearest one stands in for those that the box lacks.
func (b *box[T]) interpolate(line, parity, axis int, f *filter[T]) []T {
	dst, src := resize(&b.lines[line], b.len()), b.part(parity^1<<axis)
	pitch, last := b.pitches[axis], b.cells[axis]-1
	if last > 2 {
		f[2][1].applyAll(dst[pitch:len(dst)-2*pitch], src, src[pitch:], src[2*pitch:], src[3*pitch:])
	}
	for k, count := 0, b.counts(parity)[axis]; k < count; k = max(k+1, last-1) {
		before, after := min(k, 1), min(last-k, 2)
		t, first, third, fourth := &f[after][before], -before*pitch, min(after, 1)*pitch, after*pitch
		for at := k * pitch; at < len(dst); at += b.cells[axis] * pitch {
			if pitch == 1 {
				dst[at] = t.apply(src[at+first], src[at], src[at+third], src[at+fourth])
			} else {
				t.applyAll(dst[at:][:pitch], src[at+first:], src[at:], src[at+third:], src[at+fourth:])
			}
		}
	}
	return dst
}

// predict blends the splines along the axes of a parity. The result is NaN where a neighbour is not usable.
func (b *box[T]) predict(parity int, t *Tuning) []T {
	zeros, group := resize(&b.zeros, b.len()), groupOf(b.layer.Shift+b.level)
	var total T
	for axis := range 3 {
		b.splines[axis], b.weights[axis] = &b.filters[t.Splines[group][axis]%splines],
			T(int(t.Weights[group][axis])*(parity>>axis&1))
		total += b.weights[axis]
	}
	lines, weights, count := [3][]T{zeros, zeros, zeros}, [3]T{}, 0
	for axis := range 3 {
		if b.weights[axis] /= max(total, 1); parity>>axis&1 != 0 {
			lines[count], weights[count] = b.interpolate(count, parity, axis, b.splines[axis]), b.weights[axis]
			count++
		}
	}
	if count > 1 {
		blend := taps[T]{weights[0], weights[2], 0, weights[1]}
		blend.applyAll(lines[0], lines[0], lines[2], zeros, lines[1])
	}
	b.clearPadding(lines[0], b.counts(parity))
	return lines[0]
}

// neighbours returns the values three steps and one step before a point, and one and three after, with NaN for those
// that the box lacks. The point's cell is number `at`, and number k along the axis.
func (b *box[T]) neighbours(parity, axis, k, at int) (first, before, after, last T) {
	nan, values, pitch, left := T(math.NaN()), b.parts[parity^1<<axis], b.pitches[axis], b.cells[axis]-1-k
	first, before, after, last = nan, values[at], nan, nan
	if k > 0 {
		first = values[at-pitch]
	}
	if left > 0 {
		after = values[at+pitch]
	}
	if left > 1 {
		last = values[at+2*pitch]
	}
	return first, before, after, last
}

// predictAtEdge follows predict, and blends the splines that remain at the edge of a mask. With none, it extrapolates.
func (b *box[T]) predictAtEdge(parity int, k [3]int, at int) T {
	var sum, total T
	guess := T(math.NaN())
	for axis, weight := range b.weights {
		if parity>>axis&1 == 0 {
			continue
		}
		far, near, after, last := b.neighbours(parity, axis, k[axis], at)
		if value := b.splines[axis].interpolate(far, near, after, last); value == value {
			sum, total = sum+T(weight*value), total+weight
		}
		if near != near {
			far, near = last, after
		}
		if guess != guess && far == far {
			guess = near + T((near-far)*0.5)
		} else if guess != guess {
			guess = near
		}
	}
	if total > 0 {
		return sum / total
	} else if guess == guess {
		return guess
	}
	return 0
}
