// Package auto picks, among the codecs that it is given, the one that will make an array smallest.
//
// It compresses a sample with each on the CPU and compares the sizes, so the choice is the same whatever does the rest.
// Only a plan, whose array is on a GPU, tries them there.
package auto

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/frame/tune"
)

// blocks is the most that a race takes, which comes to two million values.
const blocks = 8

type chooser struct {
	name       string
	candidates []codec.Codec
}

// New returns a codec that chooses among one or more candidates, each with its default options.
// In a tie it takes the earliest, so list the fastest first.
func New(name string, first codec.Codec, others ...codec.Codec) codec.Chooser {
	return &chooser{name, append([]codec.Codec{first}, others...)}
}

func (c *chooser) Info() codec.Info {
	var names []string
	for _, candidate := range c.candidates {
		names = append(names, candidate.Info().Name)
	}
	names = slices.Compact(names)
	// The frame of its choice has the check that that codec asks for.
	summary := "whichever is smallest on a sample: " + strings.Join(names, ", ")
	return codec.Info{Name: c.name, Summary: summary, Unchecked: true}
}

func (c *chooser) Choose(src codec.Array, p codec.Params) (codec.Codec, error) {
	winner, err := c.Race(src, p)
	return winner.Codec, err
}

func (c *chooser) Race(src codec.Array, p codec.Params) (codec.Job, error) {
	if err := src.Check(); err != nil {
		return codec.Job{}, err
	}
	jobs := make([]codec.Job, len(c.candidates))
	for i, candidate := range c.candidates {
		var err error
		job := codec.Job{Codec: candidate, Bound: codec.Abs(p.Bound), Fills: p.Fills}
		if jobs[i], err = tune.Job(job, src); err != nil {
			return codec.Job{}, err
		}
	}
	return tune.Race(jobs, src, blocks)
}

// Encode makes the chosen codec's frame the payload. An archive has that frame alone.
func (c *chooser) Encode(dst []byte, src codec.Array, p codec.Params) ([]byte, error) {
	winner, err := c.Race(src, p)
	if err != nil {
		return dst, err
	}
	return frame.Encode(dst, winner, src, frame.Extras{Clock: p.Clock, Visitor: p.Visitor})
}

// named returns nil if no candidate has the name.
func named(candidates []codec.Codec, name string) codec.Codec {
	for _, candidate := range candidates {
		if candidate.Info().Name == name {
			return candidate
		}
	}
	return nil
}

func (c *chooser) Decode(dst codec.Array, payload []byte, _ codec.Params) error {
	err := frame.Decode(dst, payload, func(name string) (codec.Codec, error) {
		if candidate := named(c.candidates, name); candidate != nil {
			return candidate, nil
		}
		return nil, fmt.Errorf("%w: %q is not one of the candidates", codec.ErrCorrupt, name)
	})
	// The outer header has vouched for the type, the shape and the version.
	if errors.Is(err, codec.ErrMismatch) || errors.Is(err, codec.ErrNewerFormat) {
		return fmt.Errorf("%w: %w", codec.ErrCorrupt, err)
	}
	return err
}
