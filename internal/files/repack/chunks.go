package repack

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/files/cf"
)

// Chunks are the extents that a user asks for: by dimension, or as a shape for the variables of that rank.
type Chunks struct {
	ByName map[string]int
	Shape  codec.Shape
}

var namedExtent = regexp.MustCompile(`^\s*(.+?)\s*[=/:]\s*(\d{1,12})\s*$`)

// ParseChunks reads "time=1,lat=90", nccopy's "time/1,lat/90", or a shape such as "1x90x180".
func ParseChunks(text string) (Chunks, error) {
	errChunks := errors.New("write positive extents by dimension, as in time=1,lat=90, or a shape, as in 1x90x180")
	if !strings.ContainsAny(text, "=/:") {
		shape, err := codec.ParseShape(text)
		if err != nil || len(shape) == 0 || shape.Len() == 0 {
			return Chunks{}, errChunks
		}
		return Chunks{Shape: shape}, nil
	}
	c := Chunks{ByName: map[string]int{}}
	for item := range strings.SplitSeq(text, ",") {
		match := namedExtent.FindStringSubmatch(item)
		if match == nil {
			return Chunks{}, errChunks
		}
		extent, _ := strconv.Atoi(match[2]) // The pattern has checked it.
		if extent == 0 {
			return Chunks{}, errChunks
		}
		if c.ByName[match[1]] != 0 {
			return Chunks{}, fmt.Errorf("dimension %s is given twice", match[1])
		}
		c.ByName[match[1]] = extent
	}
	return c, nil
}

// askedOf returns the extent that is asked for on each axis, or zero. It returns nil if none is.
// Coordinates are read whole, so they keep their own chunks.
func (c Chunks) askedOf(v *variable) codec.Shape {
	asked := make(codec.Shape, len(v.Shape))
	if len(c.Shape) == len(asked) {
		copy(asked, c.Shape)
	}
	for axis, d := range v.Variable.Dimensions {
		asked[axis] = max(asked[axis], c.ByName[d.Name])
	}
	if v.isGrid || !slices.ContainsFunc(asked, func(extent int) bool { return extent > 0 }) {
		return nil
	}
	return asked
}

// A reader decodes all of a chunk to get any of it. A time step is cut up if it passes the first of these sizes, since
// a codec gains little by more. Small steps share a chunk up to the second, which h5py's default cache still holds.
const (
	stepChunkSize   = 4 << 20
	sharedChunkSize = 1 << 20
)

// isStep reports whether an axis counts time steps, which readers take one at a time.
func (v *variable) isStep(axis int) bool {
	if v.Most[axis] < 0 || axis == 0 && len(v.Shape) > 3 {
		return true
	}
	return axis < len(v.Variable.Dimensions) && cf.IsTimeName(v.Variable.Dimensions[axis].Name)
}

// chunkFor chooses the extents that are not asked for.
func (v *variable) chunkFor(asked codec.Shape) codec.Shape {
	chunk := make(codec.Shape, len(v.Shape))
	var steps, others []int
	for axis, extent := range v.Shape {
		switch {
		case asked != nil && asked[axis] > 0:
			chunk[axis] = max(min(asked[axis], extent), 1)
		case axis == v.levelAxis && v.bound.Mode == codec.LevelRelative:
			chunk[axis] = 1
		case v.isStep(axis):
			chunk[axis], steps = 1, append(steps, axis)
		default:
			chunk[axis], others = max(extent, 1), append(others, axis)
		}
	}
	v.cutDown(chunk, others, stepChunkSize/v.ElementSize)
	for _, axis := range slices.Backward(steps) {
		chunk[axis] = evenPart(max(v.Shape[axis], 1), max(sharedChunkSize/v.ElementSize/chunk.Len(), 1))
	}
	return chunk
}

// cutDown shortens some axes of a chunk until it has at most so many values, if they can bring it there.
// Cutting the longest leaves each value the most neighbours to be predicted from.
func (v *variable) cutDown(chunk codec.Shape, axes []int, most int) {
	for len(axes) > 0 && chunk.Len() > most {
		longest := slices.MaxFunc(axes, func(a, b int) int { return chunk[a] - chunk[b] })
		if chunk[longest] == 1 {
			break
		}
		chunk[longest] = evenPart(v.Shape[longest], (chunk[longest]+1)/2)
	}
}

// evenPart returns a length of at most `most` that cuts an extent evenly, or nearly so. The last chunk is stored whole.
func evenPart(extent, most int) int {
	parts := parallel.Count(extent, most)
	for more := parts; more <= parts+parts/2; more++ {
		if extent%more == 0 {
			return extent / more
		}
	}
	return parallel.Count(extent, parts)
}

// blockFor returns the shape to read at a time: whole new chunks that span an old one, within so many bytes.
// An old chunk that holds a time series would otherwise be decompressed again for every step.
func (v *variable) blockFor(chunk codec.Shape, size int) codec.Shape {
	counts := slices.Repeat(codec.Shape{1}, len(chunk))
	for axis, old := range v.Chunk {
		counts[axis] = parallel.Count(max(min(old, v.Shape[axis]), 1), chunk[axis])
	}
	for counts.Len() > max(size/v.ElementSize/chunk.Len(), 1) {
		greatest := slices.Index(counts, slices.Max(counts))
		counts[greatest] = (counts[greatest] + 1) / 2
	}
	for axis := range counts {
		counts[axis] *= chunk[axis]
	}
	return counts
}
