package filter

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/axes"
	"github.com/gosz/gosz/internal/base/folding"
	"github.com/gosz/gosz/internal/base/raw"
)

// A Dataset is what the filter must know of one that is being created.
type Dataset struct {
	Type      codec.Type // zero if it is none of gosz's
	BigEndian bool
	Chunk     codec.Shape
	Fill      []byte // one element, as the dataset stores it; nil unless its creator chose one
	Behind    bool   // whether another filter gets the chunks first
}

// Fold returns the shape of the archive that holds a chunk, which may have 32 axes: its two fastest that are longer
// than one, and the product of the rest.
func Fold(chunk codec.Shape) codec.Shape {
	folded := make(codec.Shape, 3)
	folding.Into(folded, chunk)
	return axes.Reversed(folded)
}

func newLayout(elements codec.Type, bigEndian bool, chunk codec.Shape, fill []float64) layout {
	l := layout{elements: uint32(elements)}
	for axis, extent := range Fold(chunk) {
		l.shape[axis] = uint32(extent)
	}
	if bigEndian {
		l.bigEndian = 1
	}
	if len(fill) > 0 {
		l.hasFill, l.fill = 1, [2]uint32(raw.View[uint32](fill))
	}
	return l
}

func (l layout) elementType() codec.Type { return codec.Type(l.elements) }

func (l layout) ownFill() []float64 {
	if l.hasFill == 0 {
		return nil
	}
	return raw.View[float64](l.fill[:])
}

func (l layout) chunkShape() codec.Shape {
	return codec.Shape{int(l.shape[0]), int(l.shape[1]), int(l.shape[2])}
}

// Complete returns the list for a new dataset to hold, from the one that its creator gave.
//
// Only a request that can be met lets the dataset lose. Programs hand a filter on from what they read to what they
// write, whose values may be in other units, or be differences far below the bound. Some hand on a part of the list,
// or give it to every variable, and a failure would stop them. So any other list makes the dataset exact.
// If that list looks like a request, unmet says why it is not met.
func Complete(list []uint32, d Dataset) (stored []uint32, unmet error) {
	p, err := Parse(list)
	isInherited := len(list) >= storedWords && p.form != maskForm
	if err = cmp.Or(err, d.checkValues()); err == nil {
		err = p.fit(d, isInherited)
	}
	if err != nil {
		p = losingNothing(layout{})
		if d.checkValues() == nil {
			p.layout = newLayout(d.Type, d.BigEndian, d.Chunk, nil)
		}
	}
	if isInherited || len(list) < requestWords {
		return p.stored(), nil
	}
	return p.stored(), err
}

// losingNothing returns the parameters of a dataset that has no bound.
func losingNothing(l layout) Parameters {
	return Parameters{request: request{form: exactForm, choice: uint32(slices.Index(codecs, "lpc"))}, layout: l}
}

// fit makes the parameters those of a dataset, unless they do not suit it.
func (p *Parameters) fit(d Dataset, isInherited bool) error {
	form, fill := uint32(plainForm), d.fillValues()
	if isInherited {
		// Copied values come out the same only under the fill value that they were stored with.
		form, fill = exactForm, p.ownFill()
	}
	if len(fill) > 1 {
		return errors.New("the parts of a complex fill value must be equal, or one zero")
	}
	p.form, p.layout = form, newLayout(d.Type, d.BigEndian, d.Chunk, fill)
	_, err := gosz.NewJob(d.Type, nil, p.asBound(), p.options(nil)...)
	return err
}

// checkValues returns an error if the filter will see the chunks only as bytes.
func (d Dataset) checkValues() error {
	switch {
	case d.Behind:
		return errors.New("gosz must be the first filter, since it needs the values as they are: " +
			"turn off shuffle, and any checksum ahead of it")
	case d.Type == 0:
		return errors.New("a bound is for floats of 16 to 64 bits, complex numbers, and integers of up to 32 bits")
	case d.Chunk.Len() > math.MaxUint32:
		return errors.New("the chunk is too large")
	}
	return nil
}

// fillValues returns the numbers that the dataset's fill value makes fill values. Those of a complex one are its parts,
// of which zero is kept anyway.
func (d Dataset) fillValues() (fills []float64) {
	if d.Fill == nil {
		return nil
	}
	element := codec.Array{Type: d.Type, Data: slices.Clone(d.Fill)}
	if d.BigEndian {
		swap(element)
	}
	if !d.Type.IsComplex() {
		return []float64{element.At(0)}
	}
	parts := element.Widened()
	for i := range 2 {
		if x := parts.At(i); x != 0 && x-x == 0 && !slices.Contains(fills, x) {
			fills = append(fills, x)
		}
	}
	if len(fills) == 0 {
		return []float64{0}
	}
	return fills
}

// ForJob returns the list for a dataset whose chunks are archives of a job, and are written past the filter. It says
// how to write to the dataset later. Where it cannot describe the job, the filter will lose nothing.
func ForJob(job codec.Job, bigEndian bool, ownFill []float64) []uint32 {
	fills := slices.DeleteFunc(slices.Clone(job.Fills), func(x float64) bool {
		return slices.Contains(ownFill, x) || job.Type.IsMissingCode(x)
	})
	p, err := Settings{job.Codec.Info().Name, job.Bound, fills, job.Valid, job.KeepMean, job.KeepSigns}.parameters()
	p.layout = newLayout(job.Type, bigEndian, job.Shape, ownFill)
	if err != nil {
		p = losingNothing(p.layout)
	}
	return p.stored()
}

// ForExact returns the list for a dataset that must lose nothing, now or later.
func ForExact(elements codec.Type, bigEndian bool, chunk codec.Shape) []uint32 {
	return losingNothing(newLayout(elements, bigEndian, chunk, nil)).stored()
}
