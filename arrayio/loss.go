package arrayio

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/cdm"
)

// lossAttribute has a line for each lossy trip that a variable has made, since their errors add up.
const lossAttribute = "lossy_compression"

// precisionClaim matches the attributes by which libnetcdf, netCDF4-python, NCO, xbitinfo, the CF conventions and
// NOAA's files say how many digits or bits of each value are right.
var precisionClaim = regexp.MustCompile(`^(_?Quantize\w+NumberOf\w+|quantization(_\w+)?|least_significant_digit|` +
	`number_of_significant_(digits|bits)|keepbits|precision)$`)

// withLoss returns a variable's attributes as they are true of an archive's decoded values.
func withLoss(attributes cdm.Attributes, info gosz.Info) cdm.Attributes {
	if isExact(info) {
		return attributes
	}
	lines := strings.TrimSpace(attributes.Get(lossAttribute).Text() + "\n" + describeLoss(info))
	attributes = slices.DeleteFunc(attributes.Without(lossAttribute), func(a cdm.Attribute) bool {
		return precisionClaim.MatchString(a.Name)
	})
	return append(attributes, cdm.Attribute{Name: lossAttribute, Value: cdm.Text(lines)})
}

func isExact(info gosz.Info) bool {
	if info.Bound.Mode != codec.Pointwise && info.AbsBound == 0 {
		return true
	}
	// A lossless codec may have been given a bound, which the header then records.
	return len(info.Codecs) > 0 && !slices.ContainsFunc(info.Codecs, isLossy)
}

func isLossy(spec string) bool {
	name, _, _ := strings.Cut(spec, ":")
	c, err := gosz.Lookup(name)
	return err != nil || !c.Info().Lossless
}

func describeLoss(info gosz.Info) string {
	by := "gosz"
	if len(info.Codecs) > 0 {
		by += " with codec " + strings.Join(info.Codecs, " and ")
	}
	if info.Bound.Mode == codec.Pointwise {
		return fmt.Sprintf("%s, bound %v: each value is within that share of its original", by, info.Bound)
	}
	return fmt.Sprintf("%s, bound %v: each value is within %v of its original", by, info.Bound, info.AbsBound)
}
