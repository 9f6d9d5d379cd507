package runner

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
)

// A Step is work between the caller's array and the codec, which the codec's kernels may take over. They then do it as
// they load and store values, and save its passes through memory.
type Step int

// The steps, from the array to the codec.
const (
	// TypeMap's kernels get narrow values in place of floats. Its state is Workspace in narrow/map.cuh.
	TypeMap Step = iota
	// LogMap's kernels get values in place of numbers, and put the range of the values in the trailer. Its state is Map
	// in pointwise/map.cuh.
	LogMap
	// Transposition's kernels get the array with its components still side by side.
	Transposition
	// Trailer's kernels write and check a frame's trailer, and clamp to its range, with codec/trailer.cuh.
	Trailer

	steps
)

// An Offer is a step that the job has.
type Offer struct {
	Type       codec.Type // of the array that the step gets
	Components int        // for a transposition, the product of the fastest extents, which it makes the slowest

	State   func() gpu.Ptr // puts what kernels need of the step on the device; nil if they need nothing
	IsTaken bool
}

// Take leaves the step to the caller's kernels, and returns the address of its state.
func (o *Offer) Take() gpu.Ptr {
	if o.IsTaken = true; o.State == nil {
		return 0
	}
	return o.State()
}

// A Lowering is what a lowered job says of the steps around its codec.
type Lowering struct {
	Frame   codec.Header // of the frames that the codec's payloads go into
	IsParts bool         // whether the values are the parts of complex ones, and the range gives a bound on the modulus
	Offers  [steps]*Offer

	// Rebind has the kernels encode the last array again for an absolute bound, with the same fill values, until it is
	// called with zero. It is nil if they cannot.
	Rebind func(bound float64, s gpu.Stream) error
}

// Header is part of [codec.Job].
func (l *Lowering) Header() codec.Header { return l.Frame }

// Withdraw takes back the offers of the steps that change the array, and reports whether any had been taken.
func (l *Lowering) Withdraw() (wasTaken bool) {
	for step, offer := range l.Offers[:Trailer] {
		if offer != nil {
			wasTaken = wasTaken || offer.IsTaken
			offer.IsTaken, l.Offers[step] = false, nil
		}
	}
	return wasTaken
}

// LoweringOf returns a job's lowering. A job that was not lowered has one with no steps.
func LoweringOf(job codec.Job) *Lowering {
	if l, ok := job.Lowering.(*Lowering); ok {
		return l
	}
	return &Lowering{Frame: job.Header()}
}

// Offered returns the offer of a step, or nil if the kernels cannot take it. A transposition moves floats, so they
// must have taken any before they can take the type map.
func (r *Runner) Offered(step Step) *Offer {
	offers := &LoweringOf(r.Job).Offers
	if between := offers[Transposition]; step == TypeMap && between != nil && !between.IsTaken {
		return nil
	}
	return offers[step]
}
