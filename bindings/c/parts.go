package main

// #include "private.h"
import "C"

import (
	"cmp"
	"fmt"
	"math"
	"unsafe"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/store/analysis"
)

// These do not compile unless gosz.h agrees with Go.
var (
	_ [C.GOSZ_DIGEST_LENGTH]struct{} = [analysis.DigestLen]struct{}{}
	_ [C.GOSZ_MAX_FILLS]struct{}     = [wire.MaxDeclaredFills]struct{}{}
)

//export goszDigest
func goszDigest(
	m *C.messages, digest *C.double, count *C.int, values unsafe.Pointer, part *C.gosz_array, o *C.gosz_options,
) C.int {
	return guard(m, func() error {
		a, errArray := arrayAt(values, part)
		if err := cmp.Or(errArray, notNull("the digest", digest), notNull("the count", count)); err != nil {
			return err
		}
		job, _, err := jobOf(a, o)
		if err != nil {
			return err
		}
		tally := analysis.NewTally(job)
		tally.Add(a)
		room := unsafe.Slice((*float64)(digest), C.GOSZ_DIGEST_LENGTH)
		*count = C.int(copy(room, tally.Digest()))
		return nil
	})
}

//export goszResolve
func goszResolve(m *C.messages, o *C.gosz_options, digests unsafe.Pointer, count C.size_t) C.int {
	return guard(m, func() error {
		if o != nil && o.mode == 0 {
			return nil // Exact values need no range, and their type may be one that takes no bound.
		}
		job, found, err := analyseDigests(o, digests, count)
		if err != nil {
			return err
		}
		bound := found.Apply(job).Bound
		o.mode, o.bound = C.int(bound.Mode), C.double(bound.Value)

		fills := found.Fills
		if declared := len(job.Fills); len(fills) > max(declared, C.GOSZ_MAX_STORE_FILLS) {
			narrowValidRange(o, found, fills[declared:])
			fills = job.Fills
		}
		o.fill_count = C.int(len(fills))
		for i, fill := range fills {
			o.fills[i] = C.double(fill)
		}
		return nil
	})
}

// analyseDigests finds the range and the fill values of an array from the digests of all its parts.
func analyseDigests(o *C.gosz_options, digests unsafe.Pointer, count C.size_t) (codec.Job, analysis.Report, error) {
	layout := C.gosz_array{_type: C.GOSZ_FLOAT64, rank: 1, shape: [C.GOSZ_MAX_RANK]C.size_t{count}}
	a, errArray := arrayAt(digests, &layout)
	job, _, errJob := jobOf(codec.Array{Type: codec.Float64}, o)
	if err := cmp.Or(errArray, errJob); err != nil {
		return job, analysis.Report{}, err
	}
	if job.Bound.IsBudget() {
		return job, analysis.Report{}, fmt.Errorf("%v is a budget for one archive, and cannot be shared among parts",
			job.Bound)
	}
	// The digests hold only valid values, by the limits as they were rounded to the array's own type.
	job.Valid = nil
	return job, analysis.OfDigests(codec.Values[float64](a), job), nil
}

// narrowValidRange puts fill values that lie beyond the ordinary values outside the options' valid range.
func narrowValidRange(o *C.gosz_options, found analysis.Report, fills []float64) {
	low, high := math.Inf(-1), math.Inf(1)
	if o.flags&C.GOSZ_VALID_RANGE != 0 {
		low, high = float64(o.valid_min), float64(o.valid_max)
	}
	// A limit leaves room for values that a store gets later, and is not so near the fill value as to round to it.
	const share = 0.25
	for _, fill := range fills {
		if fill < found.Min {
			low = max(low, min(found.Min, (1-share)*found.Min+share*fill))
		} else if fill > found.Max {
			high = min(high, max(found.Max, (1-share)*found.Max+share*fill))
		}
	}
	o.flags |= C.GOSZ_VALID_RANGE
	o.valid_min, o.valid_max = C.double(low), C.double(high)
}
