package codec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gosz/gosz/gpu"
)

// A Pair is an array and the buffer for its frame, in device memory.
type Pair struct{ Array, Frame gpu.Buffer }

// Batching is kernels that can take many arrays in one launch.
type Batching interface {
	Kernels

	// NewBatch returns nil if the job is not one that they can take so.
	NewBatch(pairs []Pair) (BatchKernels, error)
}

// BatchKernels are [Kernels] for a fixed list of pairs. Their results follow one another.
type BatchKernels interface {
	Encode(results gpu.Ptr, s gpu.Stream) error
	Decode(results gpu.Ptr, s gpu.Stream) error
	Close() error
}

// A Batch runs a plan on many small arrays at once, and writes the frames that the plan's own calls would.
// Its buffers are fixed, and their contents may change between calls. Its calls take turns with the plan's.
//
// With an absolute bound, cuszp takes a whole batch in one launch. Other plans take one array after another.
type Batch struct {
	plan    *Plan
	count   int
	kernels BatchKernels // nil once closed
	results gpu.Pinned
}

// NewBatch checks the buffers, none of which may overlap. Close the batch before the plan.
func (p *Plan) NewBatch(pairs []Pair) (_ *Batch, err error) {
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
	if p.kernels == nil {
		return nil, errClosed
	}
	b := &Batch{plan: p, count: len(pairs)}
	if batching, ok := p.kernels.(Batching); ok && len(pairs) > 0 {
		if b.kernels, err = batching.NewBatch(pairs); err != nil {
			return nil, err
		}
	}
	if b.kernels == nil {
		b.kernels = inTurn{p.kernels, slices.Clone(pairs)}
	}
	if b.results, err = p.device.AllocPinned(ResultSize * max(len(pairs), 1)); err != nil {
		return nil, errors.Join(err, b.kernels.Close())
	}
	return b, nil
}

// Compress writes each array's frame, waits for the stream, and appends the frames' sizes to sizes.
// The error is that of the first pair that failed. The others are done all the same.
func (b *Batch) Compress(sizes []int, s gpu.Stream) ([]int, error) {
	err := b.plan.waitFor(b.results, s, func(results gpu.Buffer) error {
		return b.launch(BatchKernels.Encode, results, s)
	}, func() error {
		for i := range b.count {
			sizes = append(sizes, int(ResultIn(b.results[i*ResultSize:]).Size))
		}
		return b.firstFailure()
	})
	return sizes, err
}

// Decompress fills each array from its frame, and waits for the stream.
func (b *Batch) Decompress(s gpu.Stream) error {
	return b.plan.waitFor(b.results, s, func(results gpu.Buffer) error {
		return b.launch(BatchKernels.Decode, results, s)
	}, b.firstFailure)
}

// CompressAsync queues [Batch.Compress] and returns. A [Result] for each pair goes to results.
func (b *Batch) CompressAsync(results gpu.Buffer, s gpu.Stream) error {
	return b.plan.queue(results, b.count, s, func() error { return b.launch(BatchKernels.Encode, results, s) })
}

// DecompressAsync queues [Batch.Decompress] and returns. A [Result] for each pair goes to results.
func (b *Batch) DecompressAsync(results gpu.Buffer, s gpu.Stream) error {
	return b.plan.queue(results, b.count, s, func() error {
		if err := b.plan.device.Fill(results.Slice(0, b.count*ResultSize), 0, s); err != nil {
			return err
		}
		return b.launch(BatchKernels.Decode, results, s)
	})
}

func (b *Batch) launch(
	direction func(BatchKernels, gpu.Ptr, gpu.Stream) error, results gpu.Buffer, s gpu.Stream,
) error {
	if b.kernels == nil {
		return errors.New("the batch is closed")
	}
	return direction(b.kernels, results.Ptr, s)
}

func (b *Batch) firstFailure() error {
	for i := range b.count {
		if err := ResultIn(b.results[i*ResultSize:]).Err(); err != nil {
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
	if b.kernels == nil {
		return nil
	}
	if p.kernels != nil {
		err = p.done.Wait()
	}
	err = errors.Join(err, b.kernels.Close(), p.device.FreePinned(b.results))
	b.kernels, b.results = nil, nil
	return err
}

type inTurn struct {
	kernels Kernels
	pairs   []Pair
}

func (t inTurn) Encode(results gpu.Ptr, s gpu.Stream) (err error) {
	for i := 0; i < len(t.pairs) && err == nil; i++ {
		err = t.kernels.Encode(t.pairs[i].Frame, t.pairs[i].Array.Ptr, results+gpu.Ptr(i*ResultSize), s)
	}
	return err
}

func (t inTurn) Decode(results gpu.Ptr, s gpu.Stream) (err error) {
	for i := 0; i < len(t.pairs) && err == nil; i++ {
		err = t.kernels.Decode(t.pairs[i].Array.Ptr, t.pairs[i].Frame, results+gpu.Ptr(i*ResultSize), s)
	}
	return err
}

func (inTurn) Close() error { return nil }
