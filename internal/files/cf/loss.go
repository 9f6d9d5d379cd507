package cf

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/store/analysis"
)

// lossAttribute has a line for each lossy trip that a variable has made, since their errors add up.
const lossAttribute = "lossy_compression"

// precisionClaim matches the attributes by which libnetcdf, netCDF4-python, NCO, xbitinfo and the CF conventions say
// how many digits or bits of each value are right.
var precisionClaim = regexp.MustCompile(`^(_?Quantize\w+NumberOf\w+|quantization(_\w+)?|least_significant_digit|` +
	`number_of_significant_(digits|bits)|keepbits)$`)

// extremesClaim matches the attributes that surely give the least and the greatest value, and extremeWords the [words]
// of all that may.
var (
	extremesClaim = regexp.MustCompile(`(?i)^(actual|data)_?(range|min|max|minimum|maximum)$`)
	extremeWords  = regexp.MustCompile(`min|max|range|extrem`)
)

// StatesExtremes reports whether a variable has an attribute such as actual_range, which stays true only if the least
// and the greatest value are kept.
func StatesExtremes(v cdm.Variable) bool {
	return slices.ContainsFunc(v.Attributes.Without(LimitAttributes...), func(a cdm.Attribute) bool {
		return extremeWords.MatchString(words(a.Name))
	})
}

// WithoutExtremes returns the attributes of values whose extremes may have changed.
func WithoutExtremes(attributes cdm.Attributes) cdm.Attributes {
	return slices.DeleteFunc(slices.Clone(attributes), func(a cdm.Attribute) bool {
		return extremesClaim.MatchString(a.Name)
	})
}

// A Loss is one lossy trip.
type Loss struct {
	Codecs []string    `json:"codecs,omitempty"`
	Asked  codec.Bound `json:"asked"` // as the user gave it
	Bound  codec.Bound `json:"bound"` // absolute or one that varies, in unpacked units

	Remark string `json:"-"` // a sentence for the end of its record
}

// byLevel ends the record of a bound by the levels that [Rule.LevelAxis] finds.
const byLevel = "and within that share of its level's range over all steps"

func (l Loss) String() string {
	by := "gosz"
	if len(l.Codecs) > 0 {
		by += " with codec " + strings.Join(l.Codecs, " and ")
	}
	switch {
	case l.Bound.Floor > 0:
		return fmt.Sprintf("%s, bound %v: each value is within that share of its original, or within the floor",
			by, l.Bound)
	case l.Bound.Mode == codec.Pointwise:
		return fmt.Sprintf("%s, bound %v: each value is within that share of its original", by, l.Bound)
	case l.Asked.Mode == codec.LevelRelative && l.Bound.Mode == codec.Absolute:
		return fmt.Sprintf("%s, bound %v: each value is within %v of its original, %s",
			by, l.Asked, l.Bound.Value, byLevel)
	case l.Bound.Mode == codec.LevelRelative:
		return fmt.Sprintf("%s, bound %v: each value is within that share of its level's range", by, l.Bound)
	}
	return fmt.Sprintf("%s, bound %v: each value is within %v of its original", by, l.Asked, l.Bound.Value)
}

// The reasons of a variable to which its bound allows no change.
const (
	Constant        Reason = "its values are all the same"
	PointwisePacked Reason = "a point-wise bound needs floats that are not packed"
	ByLevelPacked   Reason = "a bound by each chunk's levels needs values that are not packed"
	BelowOneStep    Reason = "the bound is below the step of its stored numbers"
)

// Resolve returns what a bound lets a variable lose, and the bound on its stored numbers that ensures it.
// found is about those numbers. If nothing can be lost, it returns the reason.
func Resolve(v cdm.Variable, asked codec.Bound, found analysis.Report) (_ Loss, stored codec.Bound, _ Reason) {
	loss, packing := Loss{Asked: asked, Bound: asked}, NewPacking(v)
	switch {
	case found.Min >= found.Max:
		return loss, stored, Constant
	case asked.Mode == codec.Pointwise && packing.ChangesNothing() && v.Type.IsFloat():
		return loss, asked, ""
	case asked.Mode == codec.Pointwise:
		return loss, stored, PointwisePacked
	case asked.Mode == codec.LevelRelative && packing.ChangesNothing():
		return loss, asked, ""
	case asked.Mode == codec.LevelRelative:
		return loss, stored, ByLevelPacked
	}
	first, last := packing.Unpack(found.Min), packing.Unpack(found.Max)
	loss.Bound = codec.Abs(analysis.Report{Min: min(first, last), Max: max(first, last)}.Resolve(asked))
	most := packing.StoredBound(loss.Bound.Value, max(math.Abs(found.Min), math.Abs(found.Max)))
	if !(most > 0) || v.Type.IsInteger() && most < 1 {
		return loss, stored, BelowOneStep
	}
	return loss, codec.Abs(most), ""
}

// ZeroHidesSigns is the reason of a variable whose signs are to be kept, if an offset hides them from the codecs.
const ZeroHidesSigns Reason = "its signs must stay, and it is packed with an offset"

// PackedZero returns the stored number that stands for zero, if an offset makes that a number other than 0 and the
// range that was found holds it. A codec knows nothing of packing, so it must keep that number as a fill value, or
// every dry cell may turn wet. hasBothSigns reports whether the range goes on to both sides of it. Zeros may then be
// mere crossings, as a wind's are, and their mask is worth its room only if one valid value in 1,000 is zero.
func PackedZero(v cdm.Variable, found analysis.Report) (fills []float64, hasBothSigns bool) {
	zero := NewPacking(v).StoredZero()
	if zero == 0 || !(found.Min <= zero && zero <= found.Max) {
		return nil, false
	}
	if !slices.Contains(found.Fills, zero) {
		fills = []float64{zero}
	}
	return fills, found.Min < zero && zero < found.Max
}

// IsVoidedByLoss reports whether a lossy trip replaces an attribute, or makes it untrue.
func IsVoidedByLoss(name string) bool {
	return name == lossAttribute || precisionClaim.MatchString(name)
}

// Record returns the attribute that adds the trip to those that a variable has made.
func (l Loss) Record(earlier cdm.Attributes) cdm.Attribute {
	lines := strings.TrimSpace(earlier.Get(lossAttribute).Text() + "\n" + l.String())
	if l.Remark != "" {
		lines += ". " + l.Remark
	}
	return cdm.Attribute{Name: lossAttribute, Value: cdm.Text(lines)}
}

// AddTo returns a variable's attributes as they are true after the trip.
func (l Loss) AddTo(attributes cdm.Attributes) cdm.Attributes {
	kept := slices.DeleteFunc(slices.Clone(attributes), func(a cdm.Attribute) bool { return IsVoidedByLoss(a.Name) })
	return append(kept, l.Record(attributes))
}

var recordedBound = regexp.MustCompile(
	`(?m)^gosz.*bound (\w+) (\S+)(?: with a floor of (\S+))?: each value is within (that share|\S+) of its`)

// LossesBetween returns the bound of each trip that a later copy of a variable records, and an earlier one does not.
func LossesBetween(earlier, later cdm.Attributes) (bounds []codec.Bound) {
	for _, match := range recordedBound.FindAllStringSubmatch(recordBetween(earlier, later), -1) {
		mode, number := codec.Absolute, match[4]
		if number == "that share" {
			mode, number = codec.Pointwise, match[2]
			if match[1] == codec.LevelRelative.String() {
				mode = codec.LevelRelative
			}
		}
		value, errValue := strconv.ParseFloat(number, 64)
		floor, errFloor := strconv.ParseFloat(cmp.Or(match[3], "0"), 64)
		if errValue == nil && errFloor == nil && value-value == 0 && floor-floor == 0 {
			bounds = append(bounds, codec.Bound{Mode: mode, Value: value, Floor: floor})
		}
	}
	return bounds
}

func recordBetween(earlier, later cdm.Attributes) string {
	return strings.TrimPrefix(later.Get(lossAttribute).Text(), strings.TrimSpace(earlier.Get(lossAttribute).Text()))
}

var recordedLevelShare = regexp.MustCompile(`(?m)^gosz.*bound levelrel (\S+): .*` + byLevel)

// LevelShareBetween returns the share of each level's range that such a trip has kept to as well, or zero.
func LevelShareBetween(earlier, later cdm.Attributes) float64 {
	match := recordedLevelShare.FindStringSubmatch(recordBetween(earlier, later))
	if match == nil {
		return 0
	}
	share, _ := strconv.ParseFloat(match[1], 64) // What is no number gives zero.
	return share
}
