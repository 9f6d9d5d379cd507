package repack

import (
	"cmp"
	"fmt"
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

	// isOptional marks an exact encoding that needs the plug-in, and so must gain enough to be worth that.
	isOptional bool

	// encode takes the chunk that holds a box. It leaves the chunk as it is, and is safe for concurrent use.
	encode func(chunk []byte, box codec.Region, device gosz.Device) ([]byte, error)
}

// pluginRemark stays true once the filter is taken off.
var pluginRemark = fmt.Sprintf("To read it through HDF5 filter %d, install gosz, and import gosz.hdf5 in Python "+
	"or put its plug-in in HDF5_PLUGIN_PATH", filter.ID)

func (v *variable) deflated() encoding {
	size := v.shuffledSize()
	encode := func(chunk []byte, _ codec.Region, _ gosz.Device) ([]byte, error) { return deflate(chunk, size) }
	return encoding{filters: deflateFilters(size), encode: encode}
}

// exactEncodings returns the ways to store a variable that loses nothing. Prediction gains much on whole numbers, but
// what every reader needs to open the file stays under deflate.
func (r *repacking) exactEncodings(v *variable, chunk codec.Shape) []encoding {
	if v.spared == hasRoom && v.Variable.Type.IsFloat() && v.Own == 0 && !r.Portable && r.Codec == "" {
		// The search for a size would else come down to this encoding, and record a loss at a bound that means nothing.
		return []encoding{v.deflated(), r.listedExactly(v, chunk)}
	}
	isWhole := v.fitsFloat64() && (v.Variable.Type.IsInteger() || v.spared == cf.WholeNumbers)
	if !isWhole || r.Portable || v.mayPlace || v.isSparse() || v.rawSize() < leastSaving {
		return []encoding{v.deflated()}
	}
	return []encoding{v.deflated(), r.filteredExactly(v, chunk)}
}

func (r *repacking) filteredExactly(v *variable, chunk codec.Shape) encoding {
	parameters := filter.ForExact(v.ownType(), v.BigEndian, chunk)
	encode := func(chunk []byte, _ codec.Region, device gosz.Device) ([]byte, error) {
		return filter.Encode(parameters, chunk, gosz.WithDevice(device), gosz.WithMemory(r.Memory),
			gosz.WithDeviceMemory(r.DeviceMemory))
	}
	return encoding{filters: []hdf5.Filter{{ID: filter.ID, Parameters: parameters}}, isOptional: true, encode: encode}
}

// listedExactly suits floats that were rounded before, and so have few distinct values.
func (r *repacking) listedExactly(v *variable, chunk codec.Shape) encoding {
	e := r.filteredExactly(v, chunk)
	e.encode = func(data []byte, _ codec.Region, _ gosz.Device) ([]byte, error) {
		a := codec.Array{Type: v.ownType(), Shape: filter.Fold(chunk), Data: v.native(data)}
		return gosz.CompressArray(nil, a, codec.Bound{}, gosz.WithCodec("palette"), gosz.WithZstd(),
			gosz.WithDevice(gosz.CPU()), gosz.WithMemory(r.Memory))
	}
	return e
}

// encodings returns the ways to store a variable, from the one that is most often the smallest to the exact one.
func (r *repacking) encodings(v *variable, asked codec.Bound, chunk codec.Shape) ([]encoding, error) {
	if asked == (codec.Bound{}) {
		return r.exactEncodings(v, chunk), nil
	}
	found, err := r.survey(v)
	if err != nil {
		return nil, err
	}
	l, err := r.resolve(v, asked, found)
	zero, hasBothSigns := cf.PackedZero(v.Variable, found)
	if r.KeepSigns && hasBothSigns {
		l.spared = cmp.Or(l.spared, cf.ZeroHidesSigns)
	} else if hasBothSigns && !v.packedZeros.areCommon() {
		zero = nil
	}
	if v.spared = l.spared; err != nil || l.spared != "" {
		return r.exactEncodings(v, chunk), err
	}
	found.Fills = slices.Concat(found.Fills, zero)
	exact := v.deflated()
	rounded := encoding{filters: exact.filters, loss: &l.loss}
	rounded.encode = func(chunk []byte, box codec.Region, device gosz.Device) ([]byte, error) {
		if bound := l.at(box); bound != (codec.Bound{}) {
			chunk = v.rounded(chunk, bound, found, r.KeepSigns)
		}
		return exact.encode(chunk, box, device)
	}
	if r.Portable || cf.ReadAs(v.Variable) != v.Variable.Type {
		return []encoding{rounded, exact}, nil
	}
	job := codec.Job{Type: v.ownType(), Shape: filter.Fold(chunk), Bound: l.stored, Detect: true}
	job.Fills, job.Valid = cf.KeepAsStored(v.Variable)
	job.Fills, found.Fills = v.holdable(slices.Concat(job.Fills, zero)), v.holdable(found.Fills)
	if blank, isOutside := v.paddingOutside(chunk, found); isOutside {
		found.Fills = append(slices.Clone(found.Fills), blank)
	}
	filtered, err := r.filtered(v, job, found, l)
	if r.Codec != "" {
		return []encoding{filtered}, err
	}
	return []encoding{filtered, rounded, exact}, err
}

// holdable returns the fill values that the variable's type can hold.
func (v *variable) holdable(fills []float64) []float64 {
	isLost := func(fill float64) bool { return v.isHalf() && v.Own.Round(fill) != fill }
	return slices.DeleteFunc(cf.HeldBy(v.Variable.Type, fills), isLost)
}

// filtered returns the encoding of gosz's filter. The job has the chunk's shape, and what the variable declares.
func (r *repacking) filtered(v *variable, job codec.Job, found analysis.Report, l limit) (encoding, error) {
	options := []gosz.Option{
		gosz.WithCodec(cmp.Or(r.Codec, DefaultCodec)), gosz.WithZstd(),
		gosz.WithKeptMean(), gosz.WithExactZeros(), // A chunk cannot tell whether zeros are common in the variable.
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
	if r.KeepSigns {
		options = append(options, gosz.WithKeptSigns())
	}
	checked, err := gosz.NewJob(job.Type, job.Shape, job.Bound, options...)
	if err != nil {
		return encoding{}, err
	}
	job.Codec, job.KeepMean, job.KeepSigns = checked.Codec, checked.KeepMean, checked.KeepSigns
	var ownFill []float64
	if v.Variable.Fill != nil {
		ownFill = v.Variable.Fill.Numbers()[:1] // The other part of a complex one is among the job's.
	}
	e := encoding{filters: []hdf5.Filter{{ID: filter.ID, Parameters: filter.ForJob(job, v.BigEndian, ownFill)}}}
	if info := job.Codec.Info(); !info.Lossless {
		l.loss.Codecs, l.loss.Remark = []string{info.Name}, pluginRemark
		e.loss = &l.loss
	}
	exact := r.filteredExactly(v, job.Shape)
	e.encode = func(chunk []byte, box codec.Region, device gosz.Device) ([]byte, error) {
		bound := l.at(box)
		if bound == (codec.Bound{}) {
			return exact.encode(chunk, box, device)
		}
		a := codec.Array{Type: job.Type, Shape: job.Shape, Data: v.native(chunk)}
		lossy, err := gosz.CompressArray(nil, a, bound, append([]gosz.Option{gosz.WithDevice(device)}, options...)...)
		if err != nil || r.Codec != "" || !isCoarserThan(a, bound) {
			return lossy, err
		}
		listed, err := gosz.CompressArray(nil, a, bound,
			slices.Concat(options, []gosz.Option{gosz.WithCodec("palette"), gosz.WithDevice(gosz.CPU())})...)
		if len(listed) < len(lossy) {
			return listed, err
		}
		return lossy, err
	}
	return e, nil
}
