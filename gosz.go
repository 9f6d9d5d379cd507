// Package gosz compresses arrays of floats, complex numbers or integers so that every value comes back within a bound.
//
// [Compress] and [Decompress] work on host memory, and use a GPU when that is quicker. [CompressAt], [NewWriter],
// [NewReader] and [Open] do the same for arrays that are larger than memory. [NewPlan] works on arrays that are already
// on a GPU. All devices write the same bytes. Codecs are chosen by name: see [Names] and [Register].
//
// Every function is safe for concurrent use.
package gosz

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/store/chunks"
)

// Version is the version of the module, the command and the bindings.
const Version = "2.0.0"

type (
	// Element is the set of element types. [codec.F16] and [codec.BF16] hold floats of 16 bits.
	Element = codec.Element
	// Float is float32 and float64.
	Float = codec.Float
	// A Shape lists an array's extents in C order: the slowest axis first.
	Shape = codec.Shape
	// A Region is a box within an array, or a grid of values in one: a range for each axis, slowest first.
	Region = codec.Region
	// A Bound limits the error. [Abs], [Rel], [PwRel] and [PSNR] make one, and [Ratio] and [Size] one that is a budget.
	Bound = codec.Bound
	// An Array is an array whose element type is known only at run time.
	Array = codec.Array
)

// Abs returns the bound |x − x'| ≤ e.
func Abs(e float64) Bound { return codec.Abs(e) }

// Rel returns the bound |x − x'| ≤ e·(max − min). NaN, infinities and fill values stay out of the range.
// [codec.Bound.ByLevel] makes it go by the range of each level.
func Rel(e float64) Bound { return codec.Rel(e) }

// PwRel returns the bound |x − x'| ≤ e·|x|. Zeros and signs are exact. [codec.Bound.WithFloor] loosens it near zero.
func PwRel(e float64) Bound { return codec.PwRel(e) }

// PSNR returns the bound 20·log₁₀((max − min) / the root mean square error) ≥ decibels.
func PSNR(decibels float64) Bound { return Bound{Mode: codec.PeakSNR, Value: decibels} }

// Size returns a budget: the tightest absolute bound at which the whole archive takes at most so many bytes.
// The archive uses 95% of the budget or more, unless it is exact or the codec's size jumps past that.
// Its header has the bound that was found, as AbsBound. If no bound is enough, the error is a [*BudgetError].
//
// A budget is for [Compress], [CompressArray] and [CompressAt], which may then read the values a few more times.
func Size(bytes int) Bound { return Bound{Mode: codec.TargetSize, Value: float64(bytes)} }

// Ratio is [Size] for an archive that is at least r times smaller than the array.
func Ratio(r float64) Bound { return Bound{Mode: codec.TargetRatio, Value: r} }

// A BudgetError means that an array does not fit its budget. It gives the smallest archive: the Size in bytes and the
// Ratio, at a Bound as wide as the range of the values.
type BudgetError = chunks.BudgetError
