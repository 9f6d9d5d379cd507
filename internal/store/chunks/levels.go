package chunks

import (
	"fmt"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/store/analysis"
)

// A bound by level gives each level a chunk of its own, whose frame has an absolute bound. So no codec knows of it, and
// the values can be read once. A level that is cut finer gets the ranges of its parts, which are no wider.

// leastLevelLen keeps a chunk's fixed bytes well under its values'.
const leastLevelLen = 256

// splitByLevel returns the header's split, or a finer one if a chunk would hold two levels.
func splitByLevel(h archive.Header) archive.Split {
	axis := len(h.Shape) - len(h.Bound.Level(h.Shape)) - 1
	if axis < 0 || h.Shape.Len() == 0 || h.Split.Axis > axis {
		return h.Split
	}
	return archive.Split{Axis: axis, Step: 1}
}

func checkLevels(h archive.Header) error {
	level := h.Bound.Level(h.Shape)
	if h.Bound.Mode == codec.LevelRelative && level.Len() < min(leastLevelLen, h.Shape.Len()) {
		return fmt.Errorf("a level of %v has only %d values, and a bound by level needs %d: let it have more axes",
			level, level.Len(), leastLevelLen)
	}
	return nil
}

// levelBound returns the absolute bound of one chunk. Where the whole array has not been analysed, detect keeps fill
// values that nobody has declared from widening the range.
func levelBound(job codec.Job, chunk codec.Array, detect bool) codec.Bound {
	job.Detect = detect
	return codec.Abs(analysis.Of(chunk, job).Resolve(codec.Rel(job.Bound.Value)))
}
