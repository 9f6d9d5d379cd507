package chunks

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/frame/tune"
	"github.com/gosz/gosz/internal/store/analysis"
	"github.com/gosz/gosz/internal/store/budget"
	"github.com/gosz/gosz/internal/store/container"
)

// A BudgetError means that an array does not fit its budget even at the loosest bound.
type BudgetError struct {
	Budget codec.Bound
	Bound  float64 // the loosest: the range of the values, or zero if they must all be kept exactly
	Size   int     // of the archive at that bound
	Ratio  float64 // of the archive at that bound
}

func (e *BudgetError) Error() string {
	asked := fmt.Sprintf("a ratio of %v", e.Budget.Value)
	if e.Budget.Mode == codec.TargetSize {
		asked = fmt.Sprintf("a size of %.0f bytes", e.Budget.Value)
	}
	condition := "with every value exact"
	if e.Bound > 0 {
		condition = fmt.Sprintf("at a bound of %.3g, which is the whole range of the values", e.Bound)
	}
	// Rounded down, the ratio is one that can be asked for.
	return fmt.Sprintf("%s is out of reach: the best is %d bytes, a ratio of %.2f, %s",
		asked, e.Size, math.Floor(100*e.Ratio)/100, condition)
}

// keptShare is the part of the limit on memory that a trial's archive may take. A larger one is only counted, and is
// made again once its bound is chosen.
const keptShare = 16

// writeInBudget writes the archive at the tightest bound that fits the budget in its header.
func (c *compression) writeInBudget(w io.Writer, found analysis.Report, load step, sample codec.Array) (Info, error) {
	search, err := c.newSearch(found, sample)
	if err != nil {
		return Info{}, err
	}
	c.total -= c.header.ArraySize() // Each run adds its own.
	var choices choiceLog
	run := func(w io.Writer, bound float64) (Info, error) {
		c.job.Bound, c.choices = codec.Abs(bound), choices.near(bound, c.header.Chunks())
		c.total += c.header.ArraySize()
		return c.writeAndDescribe(w, found, load)
	}
	var kept []byte
	var keptInfo Info
	search.Measure = func(bound float64) (int, error) {
		trial := limitedBuffer{limit: min(search.Limit, c.Memory/keptShare)}
		info, err := run(&trial, bound)
		if info.Size <= trial.limit && (kept == nil || bound < keptInfo.AbsBound) {
			kept, keptInfo = trial.Bytes(), info
		}
		return info.Size, err
	}
	best, err := search.Run()
	switch {
	case err != nil:
		return Info{}, err
	case best.Size > search.Limit:
		ratio := float64(c.header.ArraySize()) / float64(best.Size)
		return Info{}, &BudgetError{Budget: c.header.Bound, Bound: best.Bound, Size: best.Size, Ratio: ratio}
	case kept == nil || keptInfo.AbsBound != best.Bound:
		return run(w, best.Bound)
	}
	_, err = w.Write(kept)
	return keptInfo, err
}

// newSearch returns the search for the header's budget, with all but its way to measure.
func (c *compression) newSearch(found analysis.Report, sample codec.Array) (budget.Search, error) {
	h := c.headerFor(found)
	s := budget.Search{Limit: h.Bound.Bytes(h.ArraySize()), Values: h.Shape.Len(), Whole: h.Type.IsInteger()}
	if !c.job.Codec.Info().Lossless {
		s.Loosest = found.Resolve(codec.Rel(1))
	}
	size := func(a codec.Array, bound float64, choices choices) (int, error) {
		job := c.job
		job.Shape, job.Bound = a.Shape, codec.Abs(bound)
		job = found.Apply(job)
		job, err := choices.pick(new(tune.Picker), job, 0, a)
		if err == nil {
			job, err = tune.Job(job, a)
		}
		if err != nil {
			return 0, err
		}
		chunk, _, err := container.NewChunk(nil, c.Pass, func(dst []byte) ([]byte, error) {
			return frame.Encode(dst, job, a, frame.Extras{})
		})
		return len(chunk), cmp.Or(err, context.Cause(c.Context))
	}
	header, err := container.NewWriter(io.Discard, h)
	if err != nil {
		return s, err
	}
	// An array of one value shows what each chunk costs whatever it holds.
	perChunk, err := size(codec.NewArray(h.Type, slices.Repeat(codec.Shape{1}, len(h.Shape))), s.Loosest, nil)
	s.Fixed = header.Size() + h.Chunks()*perChunk
	var choices choiceLog
	s.Estimate = func(bound float64) (int, error) {
		n, err := size(sample, bound, choices.near(bound, 1))
		return s.Fixed + int(float64(n-perChunk)*float64(s.Values)/float64(sample.Shape.Len())), err
	}
	return s, err
}

// choices holds the codec that a [codec.Chooser] took for each chunk. If it is nil, each call chooses afresh.
type choices []codec.Codec

// pick returns the job for chunk number i, with the codec that a chooser stands for there.
func (c choices) pick(picker *tune.Picker, job codec.Job, i int, chunk codec.Array) (_ codec.Job, err error) {
	if _, chooses := job.Codec.(codec.Chooser); !chooses {
		return job, nil
	}
	if c != nil && c[i] != nil {
		job.Codec, job.Options = c[i], nil
		return job, nil
	}
	if job, err = picker.Pick(job, chunk); c != nil {
		c[i] = job.Codec
	}
	return job, err
}

// A choiceLog shares choices among similar bounds, since choosing can cost several times what compressing does.
type choiceLog struct {
	bounds []float64
	made   []choices
}

// near returns the choices for a bound. A bound always gets the same ones, so its size can be relied on.
func (l *choiceLog) near(bound float64, chunks int) choices {
	const similar = 4 // Two bits a value more or fewer seldom change the winner.
	for i, earlier := range l.bounds {
		if bound <= similar*earlier && earlier <= similar*bound {
			return l.made[i]
		}
	}
	l.bounds, l.made = append(l.bounds, bound), append(l.made, make(choices, chunks))
	return l.made[len(l.made)-1]
}

// A limitedBuffer keeps what is written to it until that passes a limit.
type limitedBuffer struct {
	bytes.Buffer
	limit, written int
}

func (b *limitedBuffer) Write(data []byte) (int, error) {
	b.written += len(data)
	if b.written > b.limit {
		return len(data), nil
	}
	return b.Buffer.Write(data)
}
