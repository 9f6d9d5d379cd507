package hdf5

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestThePluginNumbersCodecsAlike(t *testing.T) {
	header, err := os.ReadFile("../../../bindings/hdf5/parameters.h")
	require.NoError(t, err)
	list := regexp.MustCompile(`codecs\[\] = \{"(.*)"\}`).FindSubmatch(header)
	require.NotNil(t, list)
	assert.Equal(t, strings.Split(string(list[1]), `", "`), filterCodecs)
}

func TestABoundIsRoundedDownToNineDigits(t *testing.T) {
	for bound, want := range map[float64]float64{0.01: 0.01, 2.0 / 3: 0.666666666, 1.9999999999e20: 1.99999999e20} {
		assert.Equal(t, want, FilterBound(bound))
	}
}
