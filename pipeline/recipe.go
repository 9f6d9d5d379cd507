package pipeline

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/frame/payload/closedloop"
	"github.com/gosz/gosz/internal/frame/payload/interleaved"
	"github.com/gosz/gosz/internal/frame/payload/tiled"
	"github.com/gosz/gosz/internal/stage/ans"
	"github.com/gosz/gosz/internal/stage/format2"
	"github.com/gosz/gosz/internal/stage/roles"
	"github.com/gosz/gosz/internal/stage/trait"
	"github.com/gosz/gosz/stage/segments"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// A Predictor turns a tile's codes into small residuals, and back.
// No residual may depend on a place outside the array. [Predict] is the easy way to write one.
type Predictor interface {
	// Forward returns what Inverse needs. Its choice must be under 64.
	Forward(codes *tile.Codes, t *tile.Tile) Prediction

	// Inverse reports whether p is one that Forward can return.
	Inverse(codes *tile.Codes, t *tile.Tile, p Prediction) bool
}

// A Prediction is what a tile stores so that its predictor can be undone.
type Prediction = tile.Prediction

// A KernelSet names kernels in a module. The zero value is none.
type KernelSet struct {
	Module *gpu.Module
	Name   string // as it was given to the macro that defines them
	Option uint64 // what they receive as `option`

	// Fused kernels may also come in forms that spare a pass over the array.
	Halves    *gpu.Module // has kernels of the same name that read and write floats of 16 bits
	Pointwise bool        // whether Module has those that apply the log transform to float32 values
}

// A Recipe is the stages for one array, and their kernels.
type Recipe struct {
	Transform Transform // may be nil
	Quantizer Quantizer // nil for even steps

	// Either dual quantization and a predictor on the tiles of a grid, or else a closed-loop predictor.
	Grid       tile.Grid
	Predictor  Predictor
	ClosedLoop segments.Predictor

	// Or else a predictor that gives each residual its context, such as a [Walk].
	Interleaved ans.Interleaver

	// Either a coder, or else one that is fitted to each array.
	Coder  strips.Coder
	Fitter strips.Fitter

	// Fused runs the stages at once. Behind a tiled predictor it is NAME_line and NAME_bricks from GOSZ_KERNELS, and
	// behind a closed-loop one it is NAME from GOSZ_SEGMENT_KERNELS. Without it, each stage runs alone.
	Fused   KernelSet
	Batches bool // whether GOSZ_BATCH_KERNELS has defined those too

	predictor, coder Stage // of a chain, for their names and their own kernels
}

// quantizesFirst reports whether dual quantization is the recipe's only loss.
func (r Recipe) quantizesFirst() bool {
	interleaved, _ := trait.Of(r.Interleaved)
	return !r.transforms() && r.ClosedLoop == nil && !interleaved.Quantizes
}

// mayGrow reports whether the stream can be much larger than the array. A tile falls back to plain values by itself,
// but nothing limits a user's table.
func (r Recipe) mayGrow() bool {
	return !r.quantizesFirst() || r.Interleaved != nil || r.Fitter != nil && !r.describeCoder().builtIn
}

func (r Recipe) fitter() strips.Fitter {
	if r.Fitter != nil {
		return r.Fitter
	}
	return roles.Fixed(r.Coder)
}

// isTrusted reports whether a tile that codes to nothing has values that are all equal.
func (r Recipe) isTrusted() bool { return r.describePredictor().builtIn && r.describeCoder().builtIn }

// fuses reports whether the recipe's fused kernels can run another's stages. All closed-loop predictors leave their
// codes in one form, so the kernels that follow them serve any.
func (r Recipe) fuses(other Recipe) bool {
	samePredictor := r.describePredictor().Name == other.describePredictor().Name && other.describePredictor().builtIn
	if r.ClosedLoop != nil {
		samePredictor = other.ClosedLoop != nil
	}
	own, coder := r.describeCoder(), other.describeCoder()
	sameCoder := coder.builtIn && (coder.Name == own.Name || coder.Name == own.Serves) && coder.alone == own.alone
	return r.Fused.Module != nil && samePredictor && sameCoder
}

func (r Recipe) tiled(version int) tiled.Stages {
	predictor := r.Predictor
	if guess, ok := predictor.(Predict); ok && version == 1 {
		predictor = format1Predict{guess}
	}
	return tiled.Stages{
		Grid: r.Grid, Predictor: predictor, Coder: r.fitter(), Skewed: r.describeCoder().Skews, Trusted: r.isTrusted(),
	}
}

func (r Recipe) closedLoop() closedloop.Stages {
	return closedloop.Stages{Predictor: r.ClosedLoop, Coder: r.fitter()}
}

// interleaved takes an array that is not empty.
func (r Recipe) interleaved(t codec.Type, shape codec.Shape) interleaved.Stages {
	name := r.describePredictor().name
	return interleaved.Stages{Predictor: r.Interleaved.For(t, shape), Coder: r.fitter(), Name: name}
}

// Encode appends the stream of src to dst, on the CPU. Unless the recipe starts with dual quantization, the array must
// not be empty, and the stream may be larger than it. A [Codec] sees to both.
func (r Recipe) Encode(dst []byte, src codec.Array, p codec.Params) ([]byte, error) {
	if r.transforms() {
		return r.encodeTransformed(dst, src, p)
	}
	var fault fault
	var out []byte
	var err error
	switch {
	case r.Interleaved != nil:
		stages := r.interleaved(src.Type, src.Shape)
		stages.Coder = r.checkedFitter(&fault)
		out, err = stages.Encode(dst, src, p)
	case r.ClosedLoop == nil:
		stages := r.tiled(p.Version)
		stages.Predictor, stages.Coder = r.checkedPredictor(&fault), r.checkedFitter(&fault)
		out, err = stages.Encode(dst, src, p)
	default:
		out, err = closedloop.Stages{Predictor: r.ClosedLoop, Coder: r.checkedFitter(&fault)}.Encode(dst, src, p)
	}
	if err == nil {
		err = fault.get()
	}
	if err == nil && (r.ClosedLoop != nil || r.Interleaved != nil) && !r.describePredictor().builtIn {
		err = r.checkByDecoding(out[len(dst):], src, p)
	}
	if err != nil {
		return dst, err
	}
	return out, nil
}

// Decode is the inverse of [Recipe.Encode].
func (r Recipe) Decode(dst codec.Array, stream []byte, p codec.Params) error {
	earlier, hasFormat2 := r.Interleaved.(format2.Stage)
	switch {
	case r.transforms():
		return r.decodeTransformed(dst, stream, p)
	case hasFormat2 && p.Version == 2:
		coder := r.fitter()
		if r.describeCoder().Interleaves {
			coder = nil
		}
		return format2.Decode(dst, stream, earlier.InFormat2(dst.Shape), coder, p)
	case r.Interleaved != nil:
		return r.interleaved(dst.Type, dst.Shape).Decode(dst, stream, p)
	case r.ClosedLoop != nil:
		return r.closedLoop().Decode(dst, stream, p)
	}
	return r.tiled(p.Version).Decode(dst, stream, p)
}

func (r Recipe) trace(src codec.Array, p codec.Params) codec.Trace {
	if r.transforms() {
		values, bound := r.transformed(src, p)
		inner, innerParams := r.inner(p, bound)
		return inner.trace(values, innerParams)
	}
	if r.Interleaved != nil {
		return r.Interleaved.For(src.Type, src.Shape).Trace(src, p)
	}
	if r.ClosedLoop != nil {
		return r.closedLoop().Trace(src, p)
	}
	return r.tiled(p.Version).Trace(src, p)
}
