package tune

import (
	"math/bits"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/frame"
)

// OrExact returns a chooser whose choice must also beat a lossless codec, where the array is in host memory.
//
// That codec cannot run in the race, which sees the array after its maps, and in blocks that hide its repeats.
func OrExact(chooser frame.DeviceChooser, lossless codec.Codec) codec.Chooser {
	return orExact{chooser, lossless}
}

type orExact struct {
	frame.DeviceChooser
	lossless codec.Codec
}

func (c orExact) Info() codec.Info {
	info := c.DeviceChooser.Info()
	info.Summary += ", or " + c.lossless.Info().Name
	return info
}

// Smaller takes the job that was asked for, and the frame that ends dst from `start` on, which its choice made of an
// array. If the job's codec is from [OrExact] and the lossless one makes a smaller frame, it puts that there.
func Smaller(dst []byte, start int, asked codec.Job, a codec.Array) ([]byte, error) {
	c, ok := asked.Codec.(orExact)
	if !ok {
		return dst, nil
	}
	job, size := asked, len(dst)-start
	job.Codec, job.Options, job.Valid = c.lossless, nil, nil
	if may, err := mayTakeUnder(size, job, a); !may {
		return dst, err
	}
	exact, err := frame.Encode(nil, job, a, frame.Extras{})
	if err != nil || len(exact) >= size {
		return dst, err
	}
	return append(dst[:start], exact...), nil
}

// A sample is runs from all over the array. Mostly the first two show that a lossless codec is far behind.
const (
	runSize, leastRuns, mostRuns = 256 << 10, 2, 16
	farBehind                    = 1.5
)

// mayTakeUnder reports whether a job's frame of an array has a chance of taking fewer than `size` bytes.
func mayTakeUnder(size int, job codec.Job, a codec.Array) (bool, error) {
	runs := len(a.Data) / runSize
	if runs <= leastRuns {
		return true, nil
	}
	sizes := make([]int, mostRuns)
	for done, count := 0, leastRuns; count <= min(runs, mostRuns); done, count = count, 2*count {
		err := parallel.Ranges(count-done, 1, func(task, _ int) error {
			// With the bits of its number reversed, each run halves a gap between the earlier ones.
			share := float64(bits.Reverse8(uint8(done+task+1))) / 256
			data := a.Data[int(share*float64(runs))*runSize:][:runSize]
			run := codec.Array{Type: a.Type, Shape: codec.Shape{runSize / a.Type.Size()}, Data: data}
			coded, err := frame.Encode(nil, job, run, frame.Extras{})
			sizes[done+task] = len(coded)
			return err
		})
		total := 0
		for _, n := range sizes {
			total += n
		}
		if err != nil || float64(total*runs) > farBehind*float64(size*count) {
			return false, err
		}
	}
	return true, nil
}
