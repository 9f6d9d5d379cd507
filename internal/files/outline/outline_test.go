package outline

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTimeUnitsAreEqualJustWhereTheyMeanTheSame(t *testing.T) {
	const units = "hours since 2000-03-01"
	want, _ := parseTimeUnits(units)
	for text, isSame := range map[string]bool{
		"Hour since 2000-3-1 0:0:0.0":           true,
		"hours since 2000-03-01T00:00:00Z":      true,
		"hours since 2000-03-01 00:00 UTC":      true,
		"hours since 2000-03-01 05:30:00+05:30": true,
		"hours since 2000-02-29 18:00:00 -6:00": true,
		"days since 2000-03-01":                 false,
		"hours since 2000-03-01 00:00:00.5":     false,
		"hours since 2000-03-01 12":             false,
		"hours since 2000-03-01 00:00:00+01:00": false,
		"hours since 2000-02-30":                false,
		"hours since the start":                 false,
	} {
		got, ok := parseTimeUnits(text)
		assert.Equal(t, isSame, ok && got == want, text)
	}
}

func TestLongTextsAreShownWhereTheyPart(t *testing.T) {
	start, end := strings.Repeat("é", 500), strings.Repeat("z", 500)
	text := wasAndIs(start+"before"+end, start+"after"+end)
	assert.Regexp(t, `^was \.\.\.é+beforez+\.\.\. and is \.\.\.é+afterz+\.\.\.$`, text)
	assert.Less(t, len(text), 250)
}
