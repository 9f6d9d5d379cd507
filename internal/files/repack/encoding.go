package repack

import (
	"cmp"
	"slices"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/wire"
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
	loss, bound, spared := cf.Resolve(v.Variable, asked, found)
	if v.spared = spared; spared != "" {
		return []encoding{exact}, nil
	}
	bound = filter.Bound(bound)
	rounded := encoding{exact.filters, &loss, func(chunk []byte, _ gosz.Device) ([]byte, error) {
		a := v.floats(slices.Clone(chunk))
		round(a, bound, found)
		return deflate(v.stored(a), size)
	}}
	if r.Portable || cf.ReadAs(v.Variable) != v.Variable.Type {
		return []encoding{rounded, exact}, nil
	}
	job.Type, job.Shape, job.Bound = v.ownType(), filter.Fold(chunk), bound
	job.Fills, job.Valid = cf.KeepAsStored(v.Variable)
	found.Fills = cf.HeldBy(v.Variable.Type, found.Fills)
	if blank, isOutside := v.paddingOutside(chunk, found); isOutside {
		found.Fills = append(slices.Clone(found.Fills), blank)
	}
	filtered, err := r.filtered(v, job, found, loss)
	if r.Codec != "" {
		return []encoding{filtered}, err
	}
	return []encoding{filtered, rounded, exact}, err
}

// filtered returns the encoding of gosz's filter. The job has the chunk's shape, and what the variable declares.
func (r *repacking) filtered(v *variable, job codec.Job, found analysis.Report, loss cf.Loss) (encoding, error) {
	options := []gosz.Option{
		gosz.WithCodec(cmp.Or(r.Codec, DefaultCodec)), gosz.WithZstd(),
		gosz.WithMemory(r.Memory), gosz.WithDeviceMemory(r.DeviceMemory),
	}
	// A conventional code is declared too. It would be exact anyway, but would widen the range that a chunk keeps to.
	if len(found.Fills) <= wire.MaxDeclaredFills {
		options = append(options, gosz.WithFill(found.Fills...), gosz.WithoutFillDetection())
	} else {
		options = append(options, gosz.WithFill(job.Fills...)) // Each chunk finds the rest for itself.
	}
	if job.Valid != nil {
		options = append(options, gosz.WithValidRange(job.Valid.Min, job.Valid.Max))
	}
	if cf.StatesExtremes(v.Variable) {
		options = append(options, gosz.WithExactExtremes())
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
