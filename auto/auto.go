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
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/frame/tune"
	"github.com/gosz/gosz/internal/stage/sample"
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
	winner, err := c.Race(jobOf(p), src)
	return winner.Codec, err
}

func jobOf(p codec.Params) codec.Job { return codec.Job{Bound: codec.Abs(p.Bound), Fills: p.Fills} }

func (c *chooser) Race(job codec.Job, src codec.Array) (codec.Job, error) {
	if err := src.Check(); err != nil {
		return codec.Job{}, err
	}
	jobs := make([]codec.Job, len(c.candidates))
	err := parallel.Ranges(len(jobs), 1, func(i, _ int) (err error) {
		own := job
		own.Codec = c.candidates[i]
		jobs[i], err = tune.Job(own, src)
		return err
	})
	if err != nil {
		return codec.Job{}, err
	}
	// To keep the mean or the signs takes a trip through the decoder, and seldom changes the winner.
	plain := slices.Clone(jobs)
	for i := range plain {
		plain[i].KeepMean, plain[i].KeepSigns = false, false
	}
	winner, err := tune.Race(plain, src, blocks)
	winner.KeepMean, winner.KeepSigns = job.KeepMean, job.KeepSigns
	if err != nil || !paysMuch(winner, src) {
		return winner, err
	}
	return tune.Race(jobs, src, blocks)
}

// paysMuch reports whether a job's refinement of a sample is a good part of its frame, so that another codec may do
// better. Those that only round all pay the same, and seldom more than the others.
func paysMuch(job codec.Job, src codec.Array) bool {
	const sampleLen, part = 1 << 16, 20
	if !job.KeepMean && !job.KeepSigns || job.Codec.Info().Repeatable() {
		return false
	}
	// Any failure comes again when the array is encoded.
	data, _ := frame.Encode(nil, job, sample.Block(src, sampleLen, 0, 1), frame.Extras{})
	f, _ := frame.Parse(data)
	return part*len(f.Trailer.Refinement) > len(f.Payload) || f.Header.Bound < job.Bound.Value
}

// Encode makes the chosen codec's frame the payload. An archive has that frame alone.
func (c *chooser) Encode(dst []byte, src codec.Array, p codec.Params) ([]byte, error) {
	winner, err := c.Race(jobOf(p), src)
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
