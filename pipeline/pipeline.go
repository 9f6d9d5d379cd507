// Package pipeline turns stages into a codec.
//
// [Parse] and [Compose] make a chain, such as lorenzo+rle+huffman, from built-in stages and those given to [Register].
// The package supplies what codecs have in common: quantization, exceptions, the placing of tiles, the payload's layout
// and the worst case. So a stage cannot break the bound or lose a special value; it can only compress poorly.
//
// A [Codec] is the same with its stages fixed in a [Recipe]. On a GPU, pipeline.cuh fuses a recipe into one kernel each
// way. Other recipes run stage by stage, and write the same bytes.
package pipeline

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/frame/payload"
	"github.com/gosz/gosz/internal/stage/trait"
)

// A Codec follows a recipe, on the CPU and on the GPU.
type Codec struct {
	Description codec.Info
	Recipe      func(shape codec.Shape, options codec.Options) Recipe

	// TuneByFolding, unless it is nil, may set the job's tuned options that are still open. It gets the shape that the
	// recipe will get, and how many components the folding has made the slowest.
	TuneByFolding func(job codec.Job, folded codec.Shape, components int)
}

// Info names the codec and describes its options.
func (c Codec) Info() codec.Info {
	info := c.Description
	info.DualQuantization = c.byDefault(codec.Shape{1}).quantizesFirst()
	info.Unchecked = true // The pipeline keeps the bound itself, and checks the stages that are not built in.
	return info
}

func (c Codec) byDefault(shape codec.Shape) Recipe {
	defaults, _ := c.Description.Resolve(nil) // gosz.Register reports one that is not valid.
	return c.Recipe(shape, defaults)
}

// Tuning returns the traits of the recipe's predictor and coder, for the tuner.
func (c Codec) Tuning(shape codec.Shape, options codec.Options) []trait.Traits {
	r := c.Recipe(shape, options)
	return []trait.Traits{r.describePredictor().Traits, r.describeCoder().Traits, {TuneByFolding: c.TuneByFolding}}
}

// Encode appends the payload for src to dst, using all cores.
func (c Codec) Encode(dst []byte, src codec.Array, p codec.Params) ([]byte, error) {
	r := c.Recipe(src.Shape, p.Options)
	if !r.mayGrow() {
		return r.Encode(dst, src, p)
	}
	encode := func(dst []byte) ([]byte, error) { return r.Encode(dst, src, p) }
	if r.quantizesFirst() {
		return payload.WrapSettled(dst, src, p, encode)
	}
	out, err := payload.Wrap(dst, src, encode)
	if err == nil && payload.IsVerbatim(out[len(dst):]) {
		p.Echo.Drop()
	}
	return out, err
}

// Traits tell a Codec from a type that embeds one, whose payloads may decode to something else.
func (c Codec) Traits() trait.Traits { return trait.Traits{Stage: c} }

// Decode sets every element of dst from a payload, using all cores.
func (c Codec) Decode(dst codec.Array, data []byte, p codec.Params) error {
	r := c.Recipe(dst.Shape, p.Options)
	if !r.mayGrow() {
		return r.Decode(dst, data, p)
	}
	return payload.Unwrap(dst, data, p, func(stream []byte, fills []float64) error {
		p.Fills = fills
		return r.Decode(dst, stream, p)
	})
}

// Trace runs the stages ahead of the coder on src.
func (c Codec) Trace(src codec.Array, p codec.Params) (codec.Trace, error) {
	if len(src.Data) == 0 {
		return codec.Trace{}, nil
	}
	return c.Recipe(src.Shape, p.Options).trace(src, p), nil
}

// NewKernels loads the recipe's kernels and allocates their workspace. For fused kernels that is 0.1% of the array, and
// any coder's tables. A closed-loop predictor's codes take 2 bytes a value, and stages that run alone 12.
func (c Codec) NewKernels(device *gpu.Device, job codec.Job) (codec.Kernels, error) {
	r := c.Recipe(job.Shape, job.Options)
	if r.Interleaved != nil && !r.transforms() && job.Shape.Len() > 0 {
		return r.interleaved(job.Type, job.Shape).NewKernels(device, job)
	}
	if r.Interleaved != nil || !r.runsOnDevice(job) {
		return nil, codec.ErrNoKernels
	}
	k := newKernels(device, job)
	if r.ClosedLoop != nil {
		k.planClosedLoop(r)
	} else {
		k.planTiled(r)
	}
	if r.Grid.Components() > 1 {
		k.takeVectors(r.Grid.Components())
	}
	return k.Finish()
}
