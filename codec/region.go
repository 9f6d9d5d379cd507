package codec

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
)

// A Range is the indices from Start up to, but not including, End.
type Range struct{ Start, End int }

// A Region is a box within an array: a range for each axis, slowest first.
type Region []Range

// Whole returns the region that is all of an array.
func Whole(shape Shape) Region {
	region := make(Region, len(shape))
	for axis, extent := range shape {
		region[axis].End = extent
	}
	return region
}

// ParseRegion reads ranges as NumPy writes them, such as "500:503,10:20,:". A lone index keeps its axis, a negative
// number counts from the end, and axes that are left out are whole.
func ParseRegion(text string, shape Shape) (Region, error) {
	region, parts := Whole(shape), strings.Split(strings.TrimSuffix(strings.Trim(text, " []()"), ","), ",")
	if len(parts) > len(shape) {
		return nil, fmt.Errorf("region %q has %d axes, but the array is %v", text, len(parts), shape)
	}
	for axis, part := range parts {
		ends, r := strings.Split(part, ":"), &region[axis]
		if len(ends) > 2 {
			return nil, fmt.Errorf("region %q has a step, but only whole ranges can be read", text)
		}
		for i, end := range ends {
			if end = strings.TrimSpace(end); end == "" && len(ends) == 2 {
				continue
			}
			index, err := strconv.Atoi(end)
			if err != nil {
				return nil, fmt.Errorf("%q is not a region: write start:end for each axis, slowest first, "+
					"as in 500:503,10:20,: ", text)
			}
			if index < 0 {
				index += shape[axis]
			}
			*[]*int{&r.Start, &r.End}[i] = index
		}
		if len(ends) == 1 {
			r.End = r.Start + 1
		}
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
	}
	return nil
}

// Shape returns the region's extents.
func (r Region) Shape() Shape {
	shape := make(Shape, len(r))
	for axis, span := range r {
		shape[axis] = span.End - span.Start
	}
	return shape
}

// Within returns the part of r that lies in outer, counted from outer's start.
func (r Region) Within(outer Region) Region {
	part := make(Region, len(r))
	for axis, o := range outer {
		clamp := func(index int) int { return min(max(index, o.Start), o.End) - o.Start }
		part[axis] = Range{clamp(r[axis].Start), clamp(r[axis].End)}
	}
	return part
}

// Runs yields the index and the length of each contiguous run of the region's elements in an array, in order.
func (r Region) Runs(shape Shape) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		last := len(r) - 1
		for last >= 0 && r[last] == (Range{0, shape[last]}) {
			last--
		}
		extents := r.Shape()
		if last < 0 || extents.Len() == 0 {
			yield(0, extents.Len())
			return
		}
		inner := shape[last+1:].Len()
		for run := range extents[:last].Len() {
			index, pitch := r[last].Start*inner, inner*shape[last]
			for axis := last - 1; axis >= 0; axis-- {
				index, run, pitch = index+(r[axis].Start+run%extents[axis])*pitch, run/extents[axis], pitch*shape[axis]
			}
			if !yield(index, extents[last]*inner) {
				return
			}
		}
	}
}
