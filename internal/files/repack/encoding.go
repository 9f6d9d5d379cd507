package repack

import (
	"cmp"
	"math"
	"slices"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/cf"
	"github.com/gosz/gosz/internal/files/filter"
	"github.com/gosz/gosz/internal/files/hdf5"
	"github.com/gosz/gosz/internal/store/analysis"
)

// An encoding is one way to store a variable's chunks.
type encoding struct {
	filters []hdf5.Filter
	loss    *cf.Loss // nil if it is exact

	// encode leaves the chunk as it is, and is safe for concurrent use.
	encode func(chunk []byte, device gosz.Device) ([]byte, error)
}

// encodings returns the ways to store a variable, from the one that is most often the smallest to the exact one.
func (r *repacking) encodings(v *variable, asked codec.Bound, chunk codec.Shape) ([]encoding, error) {
	size := v.shuffledSize()
	exact := encoding{filters: deflateFilters(size), encode: func(chunk []byte, _ gosz.Device) ([]byte, error) {
		return deflate(chunk, size)
	}}
	if asked == (codec.Bound{}) {
		return []encoding{exact}, nil
	}
	job := codec.Job{Type: v.floatType(), Detect: true}
	job.Fills, job.Valid = cf.Keep(v.Variable)
	found, err := r.survey(v, job)
	if err != nil {
		return nil, err
	}
	loss, bound := resolve(v, asked, found)
	if bound.Value == 0 {
		return []encoding{exact}, nil
	}
	rounded := encoding{exact.filters, &loss, func(chunk []byte, _ gosz.Device) ([]byte, error) {
		a := v.floats(slices.Clone(chunk))
		round(a, bound, found)
		return deflate(v.stored(a), size)
	}}
	if r.Portable || cf.ReadAs(v.Variable) != v.Variable.Type {
		return []encoding{rounded, exact}, nil
	}
	job.Type, job.Shape, job.Bound = v.ownType(), filter.Fold(chunk), bound
	if v.Variable.Type.IsInteger() {
		job.Fills, found.Fills = heldBy(v, job.Fills), heldBy(v, found.Fills)
		if job.Valid != nil {
			job.Valid = &codec.Interval{Min: math.Ceil(job.Valid.Min), Max: math.Floor(job.Valid.Max)}
		}
	}
	if blank, isOutside := v.paddingOutside(chunk, found); isOutside {
		found.Fills = append(slices.Clone(found.Fills), blank)
	}
	filtered, err := r.filtered(v, job, found, loss)
	if r.Codec != "" {
		return []encoding{filtered}, err
	}
	return []encoding{filtered, rounded, exact}, err
}

// heldBy returns the numbers that the variable's type can hold. An attribute may name others.
func heldBy(v *variable, numbers []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(numbers), func(x float64) bool {
		return cdm.Double.Of(x).Cast(v.Variable.Type).Len() == 0
	})
}

// resolve returns what a bound lets a variable lose, and the bound on its stored numbers that ensures it.
// That is zero if nothing can be lost.
func resolve(v *variable, asked codec.Bound, found analysis.Report) (cf.Loss, codec.Bound) {
	loss, packing := cf.Loss{Asked: asked, Bound: asked}, cf.NewPacking(v.Variable)
	isPlainFloat := packing.ChangesNothing() && v.Variable.Type.IsFloat()
	if found.Min >= found.Max || asked.Mode == codec.Pointwise && !isPlainFloat {
		return loss, codec.Abs(0)
	}
	if asked.Mode == codec.Pointwise {
		return loss, asked
	}
	first, last := packing.Unpack(found.Min), packing.Unpack(found.Max)
	loss.Bound = codec.Abs(analysis.Report{Min: min(first, last), Max: max(first, last)}.Resolve(asked))
	stored := packing.StoredBound(loss.Bound.Value, max(math.Abs(found.Min), math.Abs(found.Max)))
	if !(stored > 0) || !v.Variable.Type.IsFloat() && stored < 1 {
		return loss, codec.Abs(0)
	}
	return loss, codec.Abs(filter.Bound(stored))
}

// filtered returns the encoding of gosz's filter. The job has the chunk's shape, and what the variable declares.
func (r *repacking) filtered(v *variable, job codec.Job, found analysis.Report, loss cf.Loss) (encoding, error) {
	options := []gosz.Option{
		gosz.WithCodec(cmp.Or(r.Codec, DefaultCodec)), gosz.WithZstd(),
		gosz.WithMemory(r.Memory), gosz.WithDeviceMemory(r.DeviceMemory),
	}
	isCode := func(x float64) bool { return job.Type.IsMissingCode(x) }
	if fills := slices.DeleteFunc(slices.Clone(found.Fills), isCode); len(fills) <= wire.MaxDeclaredFills {
		options = append(options, gosz.WithFill(fills...), gosz.WithoutFillDetection())
	} else {
		options = append(options, gosz.WithFill(job.Fills...)) // Each chunk finds the rest for itself.
	}
	if job.Valid != nil {
		options = append(options, gosz.WithValidRange(job.Valid.Min, job.Valid.Max))
	}
	checked, err := gosz.NewJob(job.Type, job.Shape, job.Bound, options...)
	if err != nil {
		return encoding{}, err
	}
	job.Codec = checked.Codec
	var ownFill []float64
	if v.Variable.Fill != nil {
		ownFill = v.Variable.Fill.Numbers()
	}
	e := encoding{filters: []hdf5.Filter{{ID: filter.ID, Parameters: filter.ForJob(job, v.BigEndian, ownFill)}}}
	if info := job.Codec.Info(); !info.Lossless {
		loss.Codecs = []string{info.Name}
		e.loss = &loss
	}
	e.encode = func(chunk []byte, device gosz.Device) ([]byte, error) {
		a := codec.Array{Type: job.Type, Shape: job.Shape, Data: v.native(chunk)}
		return gosz.CompressArray(nil, a, job.Bound, append([]gosz.Option{gosz.WithDevice(device)}, options...)...)
	}
	return e, nil
}
