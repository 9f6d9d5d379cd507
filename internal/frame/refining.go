package frame

import (
	"cmp"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/limits"
	"github.com/gosz/gosz/internal/frame/refine"
	"github.com/gosz/gosz/internal/frame/runner"
)

const refinementLabel = "refinement"

// refining is a refinement in a plan. The device encodes, and compares the array with what it will decode to. The
// host reads the sums, and gets the array only if it has moves to choose or to make.
type refining struct {
	refinement
	device             *gpu.Device
	encoding, decoding runner.Tasks    // of the rest of the list
	kernels            *refine.Kernels // nil for a narrow type
	rebind             func(bound float64, s gpu.Stream) error
	finish             func(c runner.Call, size int, s gpu.Stream) error

	frame, result gpu.Buffer     // for the rest of the list
	rounding      *limits.Limits // if the quantizer alone tells what the frame decodes to
	decoded       gpu.Buffer     // if not
}

func (s refinement) plan(r *runner.Runner, rest steps) error {
	if err := rest.plan(r); err != nil {
		return err
	}
	k := &refining{refinement: s, device: r.Device, encoding: r.Encoding, decoding: r.Decoding}
	k.frame = r.Alloc(nil, codec.MaxFrameSize(s.job.Type, s.job.Shape))
	if s.info.DualQuantization && !isMapped(s.job.Type) && s.job.Bound.Mode != codec.Pointwise {
		k.rounding = limits.New(r, codec.Job{Type: s.job.Type, Bound: codec.Abs(0)})
	} else {
		k.decoded = r.Alloc(nil, s.job.Shape.Len()*s.job.Type.Size())
	}
	k.result, k.finish = r.Alloc(nil, codec.ResultSize), limits.Reporter(r)
	if !isMapped(s.job.Type) {
		k.rebind = runner.LoweringOf(r.Job).Rebind
		k.kernels = refine.NewKernels(r, refinementLabel, s.job.Type, s.job.Shape.Len(), k.rounding != nil)
	}
	r.Encoding, r.Decoding, r.Batch = runner.Tasks{k.encode}, runner.Tasks{k.decode}, nil
	r.Stages = append(r.Stages, codec.Step{Stages: refinementLabel, OnHost: true})
	return nil
}

// run does the rest of the list on the workspace's frame, waits, and returns the result's size.
func (k *refining) run(tasks runner.Tasks, array gpu.Ptr, s gpu.Stream) (int, error) {
	var result codec.Result
	err := k.device.Fill(k.result, 0, s)
	if err == nil {
		err = tasks.Run(runner.Call{Array: array, Frame: k.frame, Result: k.result.Ptr}, s)
	}
	if err == nil {
		err = k.device.Download(raw.BytesOf(&result), k.result, s)
	}
	return int(result.Size), cmp.Or(err, result.Err())
}

func (k *refining) encode(c runner.Call, s gpu.Stream) error {
	size, err := k.run(k.encoding, c.Array, s)
	if err != nil {
		return err
	}
	if size, err = k.refineFrame(c.Array, size, s); err != nil {
		return err
	}
	if size <= c.Frame.Size {
		err = k.device.Copy(c.Frame, k.frame.Slice(0, size), s)
	}
	return cmp.Or(err, k.finish(c, size, s))
}

// refineFrame refines the workspace's frame of an array if it needs that, and returns its size.
func (k *refining) refineFrame(array gpu.Ptr, size int, s gpu.Stream) (int, error) {
	if k.kernels == nil {
		if _, err := k.run(k.decoding, k.decoded.Ptr, s); err != nil {
			return 0, err
		}
		return k.onHost(k.refine, array, s)
	}
	e, err := downloadEnds(k.job.Codec, k.device, k.frame, s)
	if err != nil {
		return 0, err
	}
	terms, err := k.terms(e.Frame)
	if err != nil || terms.AreMet() {
		return size, err
	}
	found, err := k.compare(e.Frame, terms, array, s)
	if err != nil || terms.IsSound(found) {
		return size, err
	} else if k.rebind == nil || !k.mayShift(e.Frame) {
		return k.onHost(k.refine, array, s)
	}
	return k.shift(e, found, array, s)
}

// compare returns the tally of the workspace's frame. Unless the quantizer tells that, it fills k.decoded.
func (k *refining) compare(f Frame, t refine.Terms, array gpu.Ptr, s gpu.Stream) (_ refine.Tally, err error) {
	source := k.decoded.Ptr
	if k.rounding != nil {
		source, err = k.rounding.Ptr(), k.rounding.Set(f.Header.Bound, f.Trailer.Fills, s)
	} else {
		_, err = k.run(k.decoding, source, s)
	}
	if err != nil {
		return refine.Tally{}, err
	}
	return k.kernels.Compare(t, array, source, 0, s)
}

// shift is the twin of [refinement.refine], for the workspace's frame and its tally.
func (k *refining) shift(e ends, found refine.Tally, array gpu.Ptr, s gpu.Stream) (int, error) {
	terms := e.ownTerms()
	search := refine.Search{
		Terms: terms,
		Compare: func(d refine.Shift) (refine.Tally, error) {
			return k.kernels.Compare(terms, array, k.decoded.Ptr, d, s)
		},
		Recode: func(bound float64) (err error) {
			e, err = k.recode(array, bound, s)
			return err
		},
	}
	d, ok, err := search.Run(found)
	switch {
	case err != nil || ok && d == 0:
		return e.Header.Size, err
	case ok && k.hasRoomForShift(e.Frame):
		return e.upload(k.device, k.frame, d.Bytes(k.job.Type), s)
	}
	return k.onHost(k.move, array, s)
}

// recode replaces the workspace's frame, and what that decodes to, with those for another bound.
func (k *refining) recode(array gpu.Ptr, bound float64, s gpu.Stream) (ends, error) {
	err := k.rebind(bound, s)
	if err == nil {
		_, err = k.run(k.encoding, array, s)
	}
	if err = cmp.Or(err, k.rebind(0, s)); err == nil {
		_, err = k.run(k.decoding, k.decoded.Ptr, s)
	}
	if err != nil {
		return ends{}, err
	}
	return downloadEnds(k.job.Codec, k.device, k.frame, s)
}

// A mending is [refinement.refine] or [refinement.move].
type mending func(out []byte, f Frame, src, decoded codec.Array) ([]byte, error)

// onHost replaces the workspace's frame, and returns its new size.
func (k *refining) onHost(mend mending, array gpu.Ptr, s gpu.Stream) (size int, err error) {
	src, decoded := newScratch(k.job.Type, k.job.Shape), newScratch(k.job.Type, k.job.Shape)
	defer scratch.Put(src.Data)
	defer scratch.Put(decoded.Data)
	err = k.device.OnHost(s, refinementLabel, func() error {
		f, err := k.download(k.frame, s)
		if err := cmp.Or(err, k.device.Download(src.Data, gpu.Buffer{Ptr: array, Size: len(src.Data)}, s)); err != nil {
			return err
		}
		if k.rounding != nil {
			settle(decoded, src, f)
		} else if err := k.device.Download(decoded.Data, k.decoded, s); err != nil {
			return err
		}
		out, err := mend(f.Data, f, src, decoded)
		if size = len(out); err != nil {
			return err
		}
		return k.device.Upload(k.frame, out, s)
	})
	return size, err
}

func (k *refining) download(src gpu.Buffer, s gpu.Stream) (Frame, error) {
	f, err := Download(k.job, k.device, src, s)
	if err == nil {
		f.Job, err = f.Header.Job(Only(k.job.Codec))
	}
	return f, err
}

// decode leaves to the kernels whatever is not plainly a refined frame, since they report what is wrong with it.
func (k *refining) decode(c runner.Call, s gpu.Stream) error {
	e, err := downloadEnds(k.job.Codec, k.device, c.Frame, s)
	if err == nil && (e.Trailer.Refinement == nil || !owns(k.job, e.Header) || e.Header.Size > k.frame.Size) {
		return k.decoding.Run(c, s)
	} else if d, ok := e.shift(); err == nil && ok && e.isPlain() {
		return k.decodeShifted(c, e, d, s)
	}
	return k.decodeMoved(c, s)
}

// decodeShifted gives the kernels a copy of the frame without its shift, since they know of no refinement.
func (k *refining) decodeShifted(c runner.Call, e ends, d refine.Shift, s gpu.Stream) error {
	if err := k.device.Copy(k.frame, c.Frame.Slice(0, e.Header.Size), s); err != nil {
		return err
	}
	size, err := e.upload(k.device, k.frame, nil, s)
	if err == nil {
		c.Frame = k.frame.Slice(0, size)
		err = k.decoding.Run(c, s)
	}
	if err != nil {
		return err
	}
	return k.kernels.Apply(c.Array, e.ownTerms(), d, s)
}

func (k *refining) decodeMoved(c runner.Call, s gpu.Stream) error {
	f, err := k.download(c.Frame, s)
	if err != nil || f.Trailer.Refinement == nil || f.Trailer.Corrections != nil || len(f.Data) > k.frame.Size {
		return k.decoding.Run(c, s)
	}
	unrefined, err := f.Unrefined()
	if err := cmp.Or(err, k.device.Upload(k.frame, unrefined, s)); err != nil {
		return err
	}
	if _, err := k.run(k.decoding, c.Array, s); err != nil {
		return k.decoding.Run(c, s)
	}
	return k.device.OnHost(s, refinementLabel, func() error {
		decoded := newScratch(k.job.Type, k.job.Shape)
		defer scratch.Put(decoded.Data)
		array := gpu.Buffer{Ptr: c.Array, Size: len(decoded.Data)}
		if err := k.device.Download(decoded.Data, array, s); err != nil {
			return err
		}
		if err := f.Refine(decoded); err != nil {
			return err
		}
		return k.device.Upload(array, decoded.Data, s)
	})
}
