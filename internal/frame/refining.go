package frame

import (
	"cmp"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/frame/limits"
	"github.com/gosz/gosz/internal/frame/refine"
	"github.com/gosz/gosz/internal/frame/runner"
)

const refinementLabel = "refinement"

// refining is a refinement in a plan. The device encodes, and compares the array with what it will decode to. The
// host reads the sums, and gets the array only if it has moves to choose.
type refining struct {
	refinement
	device             *gpu.Device
	encoding, decoding runner.Tasks // of the rest of the list
	tallies            *refine.Tallies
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
		k.tallies = refine.NewTallies(r, refinementLabel, s.job.Type, s.job.Shape.Len(), k.rounding != nil)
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
	isSound, err := k.check(c.Array, size, s)
	if err != nil {
		return err
	}
	if !isSound {
		err := k.device.OnHost(s, refinementLabel, func() (err error) {
			size, err = k.refineOnHost(c.Array, s)
			return err
		})
		if err != nil {
			return err
		}
	}
	if size <= c.Frame.Size {
		err = k.device.Copy(c.Frame, k.frame.Slice(0, size), s)
	}
	return cmp.Or(err, k.finish(c, size, s))
}

// check reports whether the workspace's frame is known to need no refinement. If not, it fills k.decoded.
func (k *refining) check(array gpu.Ptr, size int, s gpu.Stream) (isSound bool, err error) {
	if k.tallies == nil {
		_, err := k.run(k.decoding, k.decoded.Ptr, s)
		return false, err
	}
	var f Frame
	if f.Header, err = DownloadHeader(k.device, k.frame, s); err != nil {
		return false, err
	}
	if f.Job, err = f.Header.Job(Only(k.job.Codec)); err != nil {
		return false, err
	}
	if f.Trailer, err = downloadTrailer(k.device, k.frame.Slice(0, size), s); err != nil {
		return false, err
	}
	terms, err := k.terms(f)
	if err != nil || terms.AreMet() {
		return true, err
	}
	source := k.decoded.Ptr
	if k.rounding != nil {
		source, err = k.rounding.Ptr(), k.rounding.Set(f.Header.Bound, f.Trailer.Fills, s)
	} else {
		_, err = k.run(k.decoding, source, s)
	}
	if err != nil {
		return false, err
	}
	return k.tallies.AreSound(terms, array, source, s)
}

// downloadTrailer returns the range and the fill values of a frame that kernels have just made.
func downloadTrailer(device *gpu.Device, frame gpu.Buffer, s gpu.Stream) (t Trailer, err error) {
	tail := make([]byte, min(frame.Size, trailerSize+8*wire.MaxFills))
	if err = device.Download(tail, frame.Slice(frame.Size-len(tail), frame.Size), s); err == nil {
		t.readNumbers(tail)
	}
	return t, err
}

// refineOnHost replaces the workspace's frame, and returns its new size.
func (k *refining) refineOnHost(array gpu.Ptr, s gpu.Stream) (int, error) {
	src, decoded := newScratch(k.job.Type, k.job.Shape), newScratch(k.job.Type, k.job.Shape)
	defer scratch.Put(src.Data)
	defer scratch.Put(decoded.Data)
	f, err := k.download(k.frame, s)
	if err := cmp.Or(err, k.device.Download(src.Data, gpu.Buffer{Ptr: array, Size: len(src.Data)}, s)); err != nil {
		return 0, err
	}
	if k.rounding != nil {
		settle(decoded, src, f)
	} else if err := k.device.Download(decoded.Data, k.decoded, s); err != nil {
		return 0, err
	}
	out, err := k.refine(f.Data, f, src, decoded)
	if err != nil {
		return 0, err
	}
	return len(out), k.device.Upload(k.frame, out, s)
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
	if !k.hasCorrectionsFlag(c.Frame, s) {
		return k.decoding.Run(c, s)
	}
	f, err := k.download(c.Frame, s)
	if err != nil || f.Trailer.Corrections != nil || len(f.Data) > k.frame.Size {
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

func (k *refining) hasCorrectionsFlag(src gpu.Buffer, s gpu.Stream) bool {
	h, err := DownloadHeader(k.device, src, s)
	if err != nil || h.Size > src.Size {
		return false
	}
	var flags uint32
	err = k.device.Download(raw.BytesOf(&flags), src.Slice(h.Size-8, h.Size), s)
	return err == nil && flags&correctionsFlag != 0
}
