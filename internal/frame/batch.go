package frame

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/frame/runner"
)

// A Batch runs a plan on many small arrays at once, and writes the frames that the plan's own calls would.
// Its buffers are fixed, and their contents may change between calls. Its calls take turns with the plan's.
//
// With an absolute bound, cuszp takes a whole batch in one launch. Other plans take one array after another.
type Batch struct {
	plan    *Plan
	count   int
	runner  *runner.Runner
	results gpu.Pinned // nil once closed
}

// NewBatch checks the buffers, none of which may overlap. Close the batch before the plan.
func (p *Plan) NewBatch(pairs []codec.Pair) (_ *Batch, err error) {
	var spans []gpu.Buffer
	for i, pair := range pairs {
		if err := p.check(pair.Array, pair.Frame); err != nil {
			return nil, fmt.Errorf("pair %d: %w", i, err)
		}
		spans = append(spans, pair.Array.Slice(0, p.ArraySize()), pair.Frame)
	}
	spans = slices.DeleteFunc(spans, func(b gpu.Buffer) bool { return b.Size == 0 })
	slices.SortFunc(spans, func(a, b gpu.Buffer) int { return cmp.Compare(a.Ptr, b.Ptr) })
	for i := 1; i < len(spans); i++ {
		if spans[i-1].Ptr+gpu.Ptr(spans[i-1].Size) > spans[i].Ptr {
			return nil, fmt.Errorf("two of the batch's buffers overlap at %#x", uint64(spans[i].Ptr))
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.runner == nil {
		return nil, errClosed
	}
	b := &Batch{plan: p, count: len(pairs), runner: runner.New(p.device, p.runner.Job)}
	if p.runner.Batch != nil && len(pairs) > 0 {
		p.runner.Batch(b.runner, pairs)
	} else {
		p.planInTurn(b.runner, pairs)
	}
	if _, err := b.runner.Finish(); err != nil {
		return nil, err
	}
	if b.results, err = p.device.AllocPinned(codec.ResultSize * max(len(pairs), 1)); err != nil {
		return nil, errors.Join(err, b.runner.Close())
	}
	return b, nil
}

// Compress writes each array's frame, waits for the stream, and appends the frames' sizes to sizes.
// The error is that of the first pair that failed. The others are done all the same.
func (b *Batch) Compress(sizes []int, s gpu.Stream) ([]int, error) {
	err := b.plan.waitFor(b.results, s, func(results gpu.Buffer) error {
		return b.launch(b.runner.Encoding, results, s)
	}, func() error {
		for i := range b.count {
			sizes = append(sizes, int(resultIn(b.results[i*codec.ResultSize:]).Size))
		}
		return b.firstFailure()
	})
	return sizes, err
}

// Decompress fills each array from its frame, and waits for the stream.
func (b *Batch) Decompress(s gpu.Stream) error {
	return b.plan.waitFor(b.results, s, func(results gpu.Buffer) error {
		return b.launch(b.runner.Decoding, results, s)
	}, b.firstFailure)
}

// CompressAsync queues [Batch.Compress] and returns. A [codec.Result] for each pair goes to results.
func (b *Batch) CompressAsync(results gpu.Buffer, s gpu.Stream) error {
	return b.plan.queue(results, b.count, s, func() error { return b.launch(b.runner.Encoding, results, s) })
}

// DecompressAsync queues [Batch.Decompress] and returns. A [codec.Result] for each pair goes to results.
func (b *Batch) DecompressAsync(results gpu.Buffer, s gpu.Stream) error {
	return b.plan.queue(results, b.count, s, func() error {
		if err := b.plan.device.Fill(results.Slice(0, b.count*codec.ResultSize), 0, s); err != nil {
			return err
		}
		return b.launch(b.runner.Decoding, results, s)
	})
}

func (b *Batch) launch(tasks runner.Tasks, results gpu.Buffer, s gpu.Stream) error {
	if b.results == nil {
		return errors.New("the batch is closed")
	}
	return tasks.Run(runner.Call{Result: results.Ptr}, s)
}

func (b *Batch) firstFailure() error {
	for i := range b.count {
		if err := resultIn(b.results[i*codec.ResultSize:]).Err(); err != nil {
			return fmt.Errorf("pair %d: %w", i, err)
		}
	}
	return nil
}

// Close waits for queued calls and frees the batch's workspace. A second Close does nothing.
func (b *Batch) Close() (err error) {
	p := b.plan
	p.mu.Lock()
	defer p.mu.Unlock()
	if b.results == nil {
		return nil
	}
	if p.runner != nil {
		err = p.done.Wait()
	}
	err = errors.Join(err, b.runner.Close(), p.device.FreePinned(b.results))
	b.results = nil
	return err
}

// planInTurn is the [runner.Runner.Batch] of any plan.
func (p *Plan) planInTurn(b *runner.Runner, pairs []codec.Pair) {
	for i, pair := range pairs {
		own := func(c runner.Call) runner.Call {
			return runner.Call{Array: pair.Array.Ptr, Frame: pair.Frame, Result: c.Result + gpu.Ptr(i*codec.ResultSize)}
		}
		b.Encoding = append(b.Encoding, p.runner.Encoding.With(own))
		b.Decoding = append(b.Decoding, p.runner.Decoding.With(own))
	}
}
