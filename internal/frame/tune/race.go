package tune

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/stage/sample"
)

// A block that is nearly blank tells little. So an encoder stays in the race while it lies within some percent and some
// bytes of the best, and the race goes on until the best has made enough bytes.
const margin, slack, enough = 40, 4 << 10, 32 << 10

// blankLen is so few values that their frame holds little but its fixed costs.
const blankLen = 1 << 10

// Race returns the job whose frames are smallest on up to so many blocks of an array, the first in a tie.
func Race(jobs []codec.Job, a codec.Array, blocks int) (codec.Job, error) {
	best, err := Smallest(a, blocks, len(jobs), func(i int, part codec.Array) (int, error) {
		data, err := frame.Encode(nil, jobs[i], part, frame.Extras{})
		return len(data), err
	})
	return jobs[best], err
}

// Smallest returns the number of the encoder with the least total size on some blocks of the array, the first in a tie.
// An array of up to two blocks is tried whole.
//
// It is a race, in rounds of two blocks. After each it drops the encoders that lie well behind.
func Smallest(a codec.Array, blocks, encoders int, size func(encoder int, part codec.Array) (int, error)) (int, error) {
	running, totals := make([]int, encoders), make([]int, encoders)
	for i := range running {
		running[i] = i
	}
	// round adds each part's size, times its weight, to the totals.
	round := func(parts []codec.Array, weights ...float64) error {
		sizes := make([]int, len(running)*len(parts))
		err := parallel.Ranges(len(sizes), 1, func(task, _ int) (err error) {
			// The slowest come last in the list, and must start first.
			i := len(sizes) - 1 - task
			sizes[i], err = size(running[i/len(parts)], parts[i%len(parts)])
			return err
		})
		for i, n := range sizes {
			totals[running[i/len(parts)]] += int(float64(n) * weights[i%len(parts)])
		}
		return err
	}
	best := func() int { return slices.MinFunc(running, func(i, k int) int { return totals[i] - totals[k] }) }
	if a.Shape.Len() <= 2*sample.BlockLen {
		err := round([]codec.Array{a}, 1)
		return best(), err
	}
	// Each block pays fixed costs that the array pays once. A blank corner shows them.
	blank := sample.Block(a, blankLen, 0, 1)
	clear(blank.Data)
	for k := 0; k < blocks && len(running) > 1 && totals[best()] < enough; k += 2 {
		var pair [2]codec.Array
		parallel.Each(len(pair), 1, func(i, _ int) { pair[i] = sample.Block(a, sample.BlockLen, k+i, blocks) })
		overpaid := 1 - float64(pair[0].Shape.Len())/float64(a.Shape.Len())
		if err := round([]codec.Array{blank, pair[0], pair[1]}, -2*overpaid, 1, 1); err != nil {
			return 0, err
		}
		limit := max(totals[best()], 0)*(100+margin)/100 + slack
		running = slices.DeleteFunc(running, func(encoder int) bool { return totals[encoder] > limit })
	}
	return best(), nil
}
