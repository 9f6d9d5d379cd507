package repack

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/cf"
	"github.com/gosz/gosz/internal/frame/narrow"
	"github.com/gosz/gosz/internal/frame/refine"
	"github.com/gosz/gosz/internal/store/analysis"
)

// fitsFloat64 reports whether the variable holds numbers that [variable.floats] gives exactly.
func (v *variable) fitsFloat64() bool {
	return v.isHalf() || v.Number && (v.Variable.Type.IsFloat() || v.ElementSize < 8)
}

// isHalf reports whether it holds floats of 16 bits. It is then described as the float32 that they are read as.
func (v *variable) isHalf() bool { return v.Own != 0 && !v.Own.IsComplex() }

// takesBound reports whether the codecs have the variable's type.
func (v *variable) takesBound() bool { return v.fitsFloat64() || v.Own.IsComplex() }

// numberSize returns the bytes in an element, or in each part of a complex one.
func (v *variable) numberSize() int {
	if v.Own.IsComplex() {
		return v.ElementSize / 2
	}
	return v.ElementSize
}

// floatType is the type in which the variable's numbers are worked on.
func (v *variable) floatType() codec.Type {
	if v.Variable.Type == cdm.Float {
		return codec.Float32
	}
	return codec.Float64
}

// ownType is the type of the stored numbers, as the filter sees it. It knows nothing of _Unsigned.
func (v *variable) ownType() codec.Type {
	t, _ := codec.ParseType(v.Variable.Type.String()) // Each type that fits a float64 is one of the codecs'.
	return cmp.Or(v.Own, t)
}

// native returns stored numbers in the machine's byte order, and copies them only if that differs.
func (v *variable) native(stored []byte) []byte {
	if !v.BigEndian {
		return stored
	}
	data := slices.Clone(stored)
	raw.Swap(data, v.numberSize())
	return data
}

// floats returns stored numbers as floats, which may share their memory. The parts of complex ones alternate.
func (v *variable) floats(stored []byte) codec.Array {
	data, t := v.native(stored), cf.ReadAs(v.Variable)
	shape := codec.Shape{len(data) / v.ElementSize}
	if t.IsFloat() {
		return codec.Array{Type: v.ownType(), Shape: shape, Data: data}.Widened()
	}
	wide := make([]float64, shape[0])
	for i := range wide {
		wide[i] = t.Number(data[i*v.ElementSize:])
	}
	return codec.ArrayOf(wide, shape)
}

// rounded returns stored numbers after [round] and the moves that keep their mean.
func (v *variable) rounded(stored []byte, bound codec.Bound, found analysis.Report, keepSigns bool) []byte {
	if v.Own.IsComplex() && (bound.Mode == codec.Absolute || bound.Floor > 0) {
		bound.Value, bound.Floor = narrow.PartBound(bound.Value), narrow.PartBound(bound.Floor)
	}
	a := v.floats(slices.Clone(stored))
	round(a, bound, found)
	terms := refine.Terms{
		Type: a.Type, Bound: bound, Range: codec.Interval{Min: found.Min, Max: found.Max},
		Fills: slices.Concat(found.Fills, missing.Codes(a.Type.Size())), Rounds: true, Mean: true, Signs: keepSigns,
	}
	if v.isHalf() {
		terms.Type = v.Own
	} else if v.Variable.Type.IsInteger() {
		terms.Type, _ = codec.ParseType(cf.ReadAs(v.Variable).String())
	}
	if !refine.Make(terms, v.floats(stored), a, v.ElementSize/v.numberSize()) {
		return stored
	}
	data := a.Data
	if v.isHalf() {
		data = v.native(slices.Clone(stored))
		halves := codec.Array{Type: v.Own, Data: data}
		for i, x := range codec.Values[float32](a) {
			if x == x { // A NaN keeps its bits.
				halves.Set(i, float64(x))
			}
		}
	} else if !v.Variable.Type.IsFloat() {
		data = data[:0]
		for _, x := range raw.View[float64](a.Data) {
			// Each element takes less room than its float did, and the spare bytes land on floats already read.
			data = binary.LittleEndian.AppendUint32(data, uint32(int64(x)))[:len(data)+v.ElementSize]
		}
	}
	if v.BigEndian {
		raw.Swap(data, v.numberSize())
	}
	return data
}

// analysisJob says what the variable declares to be missing.
func (v *variable) analysisJob() codec.Job {
	job := codec.Job{Type: v.floatType(), Detect: true}
	job.Fills, job.Valid = cf.Keep(v.Variable)
	return job
}

// survey finds the range of the variable's valid numbers, and the fill values that it has not declared.
// It reads them only once.
func (r *repacking) survey(v *variable) (analysis.Report, error) {
	if v.found != nil {
		return *v.found, nil
	}
	job := v.analysisJob()
	tally, sample := analysis.NewTally(job), analysis.NewSample(job.Type, v.rawSize()/v.numberSize())
	piece, zero := v.piece(), cf.NewPacking(v.Variable).StoredZero()
	workers := make([]struct {
		buffer []byte
		floats codec.Array
	}, r.workersFor(piece.Len()*v.ElementSize))
	pass := func(into *analysis.Tally) error {
		read := func(worker, item int) (err error) {
			w := &workers[worker]
			if w.buffer, err = v.read(w.buffer, cdm.Tile(codec.Whole(v.Shape), piece, item)); err == nil {
				w.floats = v.floats(w.buffer)
				into.Add(w.floats)
			}
			return err
		}
		offset := 0
		count := func(worker, _ int) error {
			if w := &workers[worker]; into == tally {
				sample.Add(w.floats.Data, offset)
				offset += len(w.floats.Data)
				if zero != 0 {
					v.packedZeros.add(w.floats, zero, job)
				}
				r.advance(len(w.buffer))
			}
			return nil
		}
		return parallel.Stream(r.ctx, len(workers), cdm.CountTiles(v.Shape, piece),
			parallel.Step{Do: read}, parallel.Step{InOrder: true, Do: count})
	}
	if err := pass(tally); err != nil {
		return analysis.Report{}, err
	}
	found, err := tally.Finish(sample, pass)
	if err == nil {
		v.found = &found
	}
	return found, err
}

// A zeroCount tells how many of a variable's valid numbers stand for zero.
type zeroCount struct{ zeros, valid int }

func (c *zeroCount) add(numbers codec.Array, zero float64, job codec.Job) {
	for i := range numbers.Shape.Len() {
		if x := numbers.At(i); x == x && job.Valid.Contains(x) && !slices.Contains(job.Fills, x) {
			if c.valid++; x == zero {
				c.zeros++
			}
		}
	}
}

func (c *zeroCount) areCommon() bool { return 1000*c.zeros >= c.valid }

// paddingOutside returns the number that pads the chunks at the variable's edges, if there are such and it is outside
// the range that was found. Unless a codec is told that it is missing, values near it could decode to it.
func (v *variable) paddingOutside(chunk codec.Shape, found analysis.Report) (blank float64, isOutside bool) {
	if slices.Equal(cdm.Covering(codec.Whole(v.Shape), chunk).Shape(), v.Shape) {
		return 0, false
	}
	if v.Blank != nil {
		blank = v.floats(v.Blank).At(0)
	}
	isMissing := math.IsInf(blank, 0) || slices.Contains(found.Fills, blank)
	return blank, !isMissing && (blank < found.Min || blank > found.Max)
}

// round replaces each valid value with a nearby multiple of a power of two, whose low bits are then zero.
// The ends of the range that was found stay, and no value leaves it or becomes a fill value or a conventional code.
func round(a codec.Array, bound codec.Bound, found analysis.Report) {
	fills := slices.Concat(found.Fills, missing.Codes(a.Type.Size()))
	r := rounding{bound, codec.Interval{Min: found.Min, Max: found.Max}, missing.NewFills[float64](fills)}
	r.fills = r.fills.Between(found.Min, found.Max)
	if a.Type == codec.Float32 {
		roundAll(codec.Values[float32](a), r)
	} else {
		roundAll(codec.Values[float64](a), r)
	}
}

type rounding struct {
	bound  codec.Bound
	within codec.Interval
	fills  missing.Fills[float64]
}

func (r *rounding) isOrdinary(x float64) bool { return r.within.Contains(x) && !r.fills.Has(x) }

func roundAll[T float32 | float64](values []T, r rounding) {
	widest := stepWithin(r.bound.Value)
	for i, value := range values {
		x := float64(value)
		if !r.isOrdinary(x) || x == r.within.Min || x == r.within.Max {
			continue
		}
		if r.bound.Mode == codec.Pointwise {
			// The product may have been rounded up. Past a half, a value could change its sign.
			widest = stepWithin(max(math.Nextafter(min(r.bound.Value, 0.5)*math.Abs(x), 0), r.bound.Floor))
		}
		// Once a step is below its last bit, a value is its own nearest multiple.
		for step := widest; math.Abs(x) < step*0x1p53; step /= 2 {
			// Adding zero turns −0 into 0, so that noise around zero leaves no trace in the sign.
			if y := float64(math.RoundToEven(x/step)*step) + 0; r.isOrdinary(y) {
				values[i] = T(y)
				break
			}
		}
	}
}

// stepWithin returns the greatest power of two whose half is within a bound.
func stepWithin(bound float64) float64 {
	if bound == 0 {
		return 0
	}
	_, exponent := math.Frexp(bound)
	return math.Ldexp(1, min(exponent, 1023))
}

// isCoarserThan reports whether the floats of an array seem to have been rounded to wider steps than a bound's.
// The steps in between would then cost bits and hold nothing, so the exact values may well be the smaller.
func isCoarserThan(a codec.Array, bound codec.Bound) bool {
	const pairs = 1 << 12
	if a.Type != a.Type.Wide() || bound.Mode != codec.Absolute {
		return false
	}
	for i := 1; i < a.Shape.Len(); i += a.Shape.Len()/pairs | 1 {
		if gap := math.Abs(a.At(i) - a.At(i-1)); gap > 0 && gap < 2*bound.Value {
			return false
		}
	}
	return true
}
