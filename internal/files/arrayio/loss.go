package arrayio

import (
	"slices"
	"strings"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/cf"
)

// withLoss returns a variable's attributes as they are true of an archive's decoded values.
func withLoss(attributes cdm.Attributes, info gosz.Info) cdm.Attributes {
	if isExact(info) {
		return attributes
	}
	loss := cf.Loss{Codecs: info.Codecs, Asked: info.Bound, Bound: info.ErrorBound()}
	return loss.AddTo(cf.WithoutExtremes(attributes))
}

func isExact(info gosz.Info) bool {
	if !info.Bound.Varies() && (info.AbsBound == 0 || info.Type.IsInteger() && info.AbsBound < 1) {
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
