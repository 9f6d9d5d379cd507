// Package filter is gosz's HDF5 filter: its parameters, and what it does with a chunk, which it stores as an archive.
// It makes no call to HDF5. The plug-in, the Python package and repack all go through it.
package filter

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
)

// ID is the filter's number, from HDF5's range for private use.
const ID = 47057

// HDF5 keeps a filter's parameters with each dataset, as a list of 32-bit words. docs/stores.md describes them.
//
//	As a user asks:        a request, [mask]
//	As a dataset has them: a request, a layout, [mask]
//
// A mask is float64 numbers of two words each: the valid minimum, the valid maximum, and then any fill values.
const (
	MaxWords     = 20 // h5dump and h5repack overrun their buffers on a longer list
	requestWords = 4
	storedWords  = 12
	maxMaskFills = (MaxWords-storedWords)/2 - 2
)

// The forms of a list, which its first word gives.
const (
	plainForm = 1 // a request alone, or a dataset's list
	maskForm  = 2 // a request and a mask
	exactForm = 3 // the list of a dataset that must lose nothing
)

// codecs are in the order of their numbers. The others lose more when HDF5 rewrites a chunk.
var codecs = []string{"cuszp", "fzgpu", "cusz", "cuszplus", "lpc"}

type request struct {
	form uint32
	// The list has no room for more words. So the last decimal digit is the codec's number, the one before says what to
	// keep, the two before that are the places of a point-wise bound, and the rest its digits.
	choice uint32
	bound  decimal // absolute, or the floor of a point-wise bound; zero for none, which keeps integers exact
}

func newRequest(codecNumber int, b codec.Bound) request {
	r := request{form: plainForm, choice: uint32(codecNumber), bound: decimalOf(b.Value, boundDigits)}
	if b.Mode == codec.Pointwise {
		// A share above a half acts as a half, and one below 1e-16 keeps every value.
		share := decimalOf(min(max(b.Value, 1e-20), 0.5), shareDigits)
		r.choice, r.bound = r.choice+100*uint32(share.places)+10000*share.digits, decimalOf(b.Floor, boundDigits)
	}
	return r
}

// What a request may add to its codec's number.
const keepsMean, keepsSigns = 10, 20

func (r request) codec() int { return int(r.choice % keepsMean) }

func (r request) keeps(what uint32) bool { return r.choice%100/what%2 != 0 }

// asBound returns the zero Bound for exact integers.
func (r request) asBound() codec.Bound {
	switch {
	case r.choice >= 100:
		share := decimal{digits: r.choice / 10000, places: int32(r.choice / 100 % 100)}
		return codec.PwRel(share.value()).WithFloor(r.bound.value())
	case r.bound.digits == 0:
		return codec.Bound{}
	}
	return codec.Abs(r.bound.value())
}

// A layout says what a chunk holds, since HDF5 tells a filter nothing else of the dataset.
// It is zero where a chunk is only bytes: those of a type that gosz lacks, or what another filter has made.
type layout struct {
	elements, bigEndian, hasFill uint32
	fill                         [2]uint32
	shape                        [3]uint32
}

// Parameters are a list that has been read.
type Parameters struct {
	request
	layout
	mask []float64
}

// Parse reads a list of either kind.
func Parse(list []uint32) (p Parameters, err error) {
	rest := list[copy(wordsOf(&p.request), list):]
	switch {
	case len(list) > 0 && (p.form < plainForm || p.form > exactForm):
		return p, errors.New("the first parameter is the version of the list, and this gosz knows only 1 to 3")
	case len(list) >= storedWords && p.form != maskForm:
		rest = rest[copy(wordsOf(&p.layout), rest):]
	case len(list) < requestWords || p.form == plainForm && len(rest) > 0 || p.form == exactForm:
		return p, errors.New("give four parameters: 1, the codec's number, and the bound as digits and decimal places")
	}
	if len(rest)%2 != 0 || len(rest) == 2 || len(rest) > MaxWords-storedWords {
		return p, errors.New("after the bound, give the valid minimum and maximum and up to two fill values, " +
			"each a float64 in two words")
	}
	p.mask = slices.Clone(raw.View[float64](rest))
	if p.codec() >= len(codecs) || p.choice%100 >= 2*keepsSigns {
		return p, fmt.Errorf("the codec must be from 0 to %d, for %s, plus %d to keep the mean and %d the signs: "+
			"others could pass the bound when HDF5 rewrites a chunk",
			len(codecs)-1, strings.Join(codecs, ", "), keepsMean, keepsSigns)
	}
	if p.asBound().Mode != 0 && p.asBound().Value == 0 {
		return p, errors.New("the error bound must be positive")
	}
	return p, nil
}

func wordsOf[T any](p *T) []uint32 { return raw.View[uint32](raw.BytesOf(p)) }

// stored returns the list for a dataset to hold.
func (p Parameters) stored() []uint32 {
	return slices.Concat(wordsOf(&p.request), wordsOf(&p.layout), raw.View[uint32](p.mask))
}

// Settings are what a user asks of the filter.
type Settings struct {
	Codec string
	Bound codec.Bound // absolute or point-wise; the zero Bound keeps integers exact
	Fills []float64   // besides the dataset's own
	Valid *codec.Interval

	KeepMean, KeepSigns bool
}

// HoldsValues reports whether the archives have the dataset's type, and are not of mere bytes.
func (p Parameters) HoldsValues() bool { return p.elements != 0 }

// Settings returns what the parameters ask for.
func (p Parameters) Settings() Settings {
	s := Settings{Codec: codecs[p.codec()], Bound: p.asBound()}
	s.KeepMean, s.KeepSigns = p.keeps(keepsMean), p.keeps(keepsSigns)
	if len(p.mask) > 0 {
		s.Valid, s.Fills = &codec.Interval{Min: p.mask[0], Max: p.mask[1]}, p.mask[2:]
	}
	return s
}

// Request returns the list that asks for the settings, with the bound rounded as [Bound] does.
func (s Settings) Request() ([]uint32, error) {
	p, err := s.parameters()
	if len(p.mask) > 0 {
		p.form = maskForm
	}
	return slices.Concat(wordsOf(&p.request), raw.View[uint32](p.mask)), err
}

func (s Settings) parameters() (p Parameters, err error) {
	number := -1
	if c, err := gosz.Lookup(s.Codec); err == nil {
		number = slices.Index(codecs, c.Info().Name)
	}
	if number < 0 {
		return p, fmt.Errorf("the filter takes %s, and not %s: others could pass the bound when HDF5 rewrites a chunk",
			strings.Join(codecs, ", "), s.Codec)
	}
	if len(s.Fills) > maxMaskFills {
		return p, fmt.Errorf("the filter takes at most %d fill values besides the dataset's own, not %v",
			maxMaskFills, s.Fills)
	}
	if !takes(s.Bound) {
		return p, fmt.Errorf("the filter takes an absolute or a point-wise bound, not %v: a chunk that is written in "+
			"parts has no fixed range", s.Bound)
	}
	if s.KeepMean {
		number += keepsMean
	}
	if s.KeepSigns {
		number += keepsSigns
	}
	p.request = newRequest(number, s.Bound)
	if s.Valid != nil {
		p.mask = append([]float64{s.Valid.Min, s.Valid.Max}, s.Fills...)
	} else if len(s.Fills) > 0 {
		p.mask = append([]float64{math.Inf(-1), math.Inf(1)}, s.Fills...)
	}
	return p, nil
}
