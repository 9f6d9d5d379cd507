package codec

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
)

// A Range is the indices from Start up to, but not including, End, that lie Step apart. A step of zero stands for one.
type Range struct{ Start, End, Step int }

// Stride returns the step, with one for zero.
func (r Range) Stride() int { return max(r.Step, 1) }

// Len returns the number of indices.
func (r Range) Len() int {
	if r.End <= r.Start {
		return 0
	}
	return (r.End-r.Start-1)/r.Stride() + 1
}

// A Region is a box within an array, or a grid of values in one: a range for each axis, slowest first.
type Region []Range

// Whole returns the region that is all of an array.
func Whole(shape Shape) Region {
	region := make(Region, len(shape))
	for axis, extent := range shape {
		region[axis].End = extent
	}
	return region
}

// ParseRegion reads ranges as NumPy writes them, such as "500:503,10:20,::4". A lone index keeps its axis, a negative
// index counts from the end, and axes that are left out are whole. A step must be positive.
func ParseRegion(text string, shape Shape) (Region, error) {
	region, parts := Whole(shape), strings.Split(strings.TrimSuffix(strings.Trim(text, " []()"), ","), ",")
	if len(parts) > len(shape) {
		return nil, fmt.Errorf("region %q has %d axes, but the array is %v", text, len(parts), shape)
	}
	for axis, part := range parts {
		fields, numbers := strings.SplitN(part, ":", 3), [3]int{0, shape[axis], 1}
		for i, field := range fields {
			if field = strings.TrimSpace(field); field == "" && len(fields) > 1 {
				continue
			}
			var err error
			if numbers[i], err = strconv.Atoi(field); err != nil {
				return nil, fmt.Errorf("%q is not a region: write start:end or start:end:step for each axis, "+
					"slowest first, as in 500:503,10:20,::4", text)
			}
		}
		fromStart := func(index int) int {
			if index < 0 {
				return index + shape[axis]
			}
			return index
		}
		r := Range{Start: fromStart(numbers[0]), End: fromStart(numbers[1])}
		switch step := numbers[2]; {
		case len(fields) == 1:
			r.End = r.Start + 1
		case step < 1:
			return nil, fmt.Errorf("region %q has a step of %d, but a step must be positive", text, step)
		case step > 1:
			r.Step = step
		}
		region[axis] = r
	}
	return region, region.Check(shape)
}

// Check returns an error unless the region lies within an array.
func (r Region) Check(shape Shape) error {
	if len(r) != len(shape) {
		return fmt.Errorf("the region has %d axes, but the array is %v", len(r), shape)
	}
	for axis, span := range r {
		if span.Start < 0 || span.End < span.Start || span.End > shape[axis] {
			return fmt.Errorf("range %d:%d does not lie within axis %d of the array, which is %v", span.Start, span.End,
				axis, shape)
		}
		if span.Step < 0 {
			return fmt.Errorf("axis %d has a step of %d, but a step must be positive", axis, span.Step)
		}
	}
	return nil
}

// Shape returns the region's extents.
func (r Region) Shape() Shape {
	shape := make(Shape, len(r))
	for axis, span := range r {
		shape[axis] = span.Len()
	}
	return shape
}

// Within returns the part of r that lies in outer, counted from outer's start. Outer must have no steps.
func (r Region) Within(outer Region) Region {
	part := make(Region, len(r))
	for axis, o := range outer {
		span := r[axis]
		if skipped := o.Start - span.Start; skipped > 0 {
			untilNext := (span.Stride() - skipped%span.Stride()) % span.Stride()
			span.Start = o.Start + min(untilNext, o.End-o.Start)
		}
		clamp := func(index int) int { return min(max(index, o.Start), o.End) - o.Start }
		part[axis] = Range{min(clamp(span.Start), clamp(span.End)), clamp(span.End), span.Step}
	}
	return part
}

// Runs yields the index and the length of each contiguous run of the region's elements in an array, in order.
func (r Region) Runs(shape Shape) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		extents, last := r.Shape(), len(r)-1
		for last >= 0 && extents[last] == shape[last] {
			last--
		}
		if last < 0 || extents.Len() == 0 {
			yield(0, extents.Len())
			return
		}
		// A run spans the whole axes, and the one before them unless that has a step.
		inner, runs := shape[last+1:].Len(), extents[:last+1]
		length := inner
		if r[last].Stride() == 1 {
			length, runs[last] = inner*extents[last], 1
		}
		for run := range runs.Len() {
			index, pitch := 0, inner
			for axis := last; axis >= 0; axis-- {
				index += (r[axis].Start + run%runs[axis]*r[axis].Stride()) * pitch
				run, pitch = run/runs[axis], pitch*shape[axis]
			}
			if !yield(index, length) {
				return
			}
		}
	}
}
