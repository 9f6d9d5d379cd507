package auto

import (
	"cmp"
	"errors"
	"slices"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/frame/runner"
)

// slabSize is the most bytes that the candidates are tried on. Their workspaces and frames come to some twenty times
// that.
const slabSize = 16 << 20

// trials compress a slab from the middle of an array, which needs no copy. It is too small to fill a GPU, so each
// candidate has a stream of its own, and together they take about as long as the slowest.
type trials struct {
	device  *gpu.Device
	offset  int // of the slab
	all     []trial
	mark    *gpu.Event // of the array being ready
	results gpu.Pinned
}

type trial struct {
	plan   *frame.Plan
	room   gpu.Buffer // for its frame
	stream gpu.Stream
}

// newTrials makes them a part of the runner's workspace, and leaves any failure there.
func newTrials(r *runner.Runner, candidates []codec.Codec) *trials {
	t, job := &trials{device: r.Device}, r.Job
	r.Hold(t)
	slabs := archive.Header{Type: job.Type, Shape: job.Shape}.InChunks(slabSize)
	job.Shape, t.offset = slabs.Chunk((slabs.Chunks() - 1) / 2)
	job.KeepMean, job.KeepSigns = false, false // Each trial would wait, and hold two more slabs.
	var errMark, errResults error
	t.mark, errMark = r.Device.NewEvent()
	t.results, errResults = r.Device.AllocPinned(len(candidates) * codec.ResultSize)
	r.Fail(errors.Join(errMark, errResults))
	for _, job.Codec = range candidates {
		plan, err := frame.NewPlan(r.Device, job)
		if r.Fail(err); err != nil {
			break
		}
		r.Hold(plan)
		stream, err := r.Device.NewStream()
		if r.Fail(err); err != nil {
			break
		}
		t.all = append(t.all, trial{plan, r.Alloc(nil, plan.MaxFrameSize()), stream})
	}
	return t
}

// follow makes the next trials wait for the work that a stream has so far.
func (t *trials) follow(s gpu.Stream) error { return t.mark.Record(s) }

// best waits for the trials, and returns the job that makes the smallest frame, the first in a tie.
func (t *trials) best(array gpu.Ptr) (_ codec.Job, err error) {
	// The slowest come last in the list, and must start first.
	for i, own := range slices.Backward(t.all) {
		slab := gpu.Buffer{Ptr: array + gpu.Ptr(t.offset), Size: own.plan.ArraySize()}
		result := t.results.Buffer().Slice(i*codec.ResultSize, (i+1)*codec.ResultSize)
		err = cmp.Or(err, t.mark.Hold(own.stream), own.plan.CompressAsync(own.room, slab, result, own.stream))
	}
	for _, own := range t.all {
		err = cmp.Or(err, t.device.Synchronize(own.stream))
	}
	results, best := raw.Cast[codec.Result](t.results), 0
	for i := range t.all {
		if err = cmp.Or(err, results[i].Err()); results[i].Size < results[best].Size {
			best = i
		}
	}
	return t.all[best].plan.Job(), err
}

// Workspace is nothing, since the runner holds the plans and their frames.
func (t *trials) Workspace() int { return 0 }

func (t *trials) Close() (err error) {
	for _, own := range t.all {
		err = errors.Join(err, t.device.DestroyStream(own.stream))
	}
	if t.mark != nil {
		err = errors.Join(err, t.mark.Close())
	}
	return errors.Join(err, t.device.FreePinned(t.results))
}
