// Package interleaved is the payload of a predictor that gives each residual its context, and of the coder behind it.
// That is rANS, which takes the contexts, or any other, which does not. Only the first has kernels.
package interleaved

import (
	"fmt"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/stage/ans"
	"github.com/gosz/gosz/stage/strips"
)

// Stages make what lies inside the wrapping of payload.Wrap. Their methods take arrays that are not empty.
type Stages struct {
	Predictor ans.Predictor
	Coder     strips.Fitter
	Name      string // of the predictor
}

func (s Stages) takesContexts() bool { return s.Coder == ans.Fitter{} }

// Encode appends the streams of src to dst.
func (s Stages) Encode(dst []byte, src codec.Array, p codec.Params) ([]byte, error) {
	layout, listing := s.Predictor.Layout(), s.Predictor.Encode(src, p)
	defer listing.Close()
	defer p.Clock.Lap("code", p.Clock.Start())
	if listing.Fault != nil {
		return dst, fmt.Errorf("stage %s is faulty: %w", s.Name, listing.Fault)
	}
	if !s.takesContexts() {
		return encodeByOther(dst, s.Coder, listing.Model, layout.Numbers(listing))
	}
	if listing.GivesUp {
		return append(dst, src.Data...), nil // The wrapping takes the array in place of what is no smaller.
	}
	return layout.Encode(dst, listing), nil
}

// Decode is the inverse of [Stages.Encode].
func (s Stages) Decode(dst codec.Array, data []byte, p codec.Params) error {
	return s.Read(data, s.Predictor.Layout().Sections, func(in *ans.Streams) error {
		return s.Predictor.Decode(dst, in, p)
	})
}

// Read opens so many sections for `restore`, and then checks that it has taken just those. Another coder has all
// or none.
func (s Stages) Read(data []byte, sections int, restore func(in *ans.Streams) error) (err error) {
	var in *ans.Streams
	if s.takesContexts() {
		in, err = s.Predictor.Layout().Open(data, sections)
	} else {
		in, err = openByOther(data, s.Coder, s.Predictor.Layout())
	}
	if err != nil {
		return err
	}
	defer in.Close()
	if err := restore(in); err != nil {
		return err
	}
	return in.Check()
}
