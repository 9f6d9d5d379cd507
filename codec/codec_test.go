package codec_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/spelling"
	"github.com/gosz/gosz/internal/frame"
)

func TestKeyTakesThePapersSpellings(t *testing.T) {
	for name, key := range map[string]string{
		"cuSZ+": "cuszplus", "FZ-GPU": "fzgpu", "cuSZ-i": "cuszi", "cuSZ": "cusz", "cuSZ_plus": "cuszplus",
	} {
		assert.Equal(t, key, spelling.Key(name))
	}
}

func TestParseShape(t *testing.T) {
	for _, text := range []string{
		"10x20x3", "10X20X3", "10×20×3", "10,20,3", "(10, 20, 3)", "[10, 20, 3]", "10*20*3", " 10 x 20 x 3 ",
	} {
		shape, err := codec.ParseShape(text)
		require.NoError(t, err, text)
		assert.Equal(t, codec.Shape{10, 20, 3}, shape)
	}
	for _, text := range []string{
		"", "10x", "x10", "1.5x2", "10x-2", "1x1x1x1x1x1x1x1x1", "9999999x9999999", "99999999999999999999",
	} {
		_, err := codec.ParseShape(text)
		assert.Error(t, err, text)
	}
}

var described = codec.Info{Name: "test", Options: []codec.Option{
	{Name: "route", Type: codec.Choice, Default: "auto", Choices: []string{"auto", "run-length"}},
	{Name: "radius", Type: codec.Int, Default: "512", Min: 1, Max: 1024},
	{Name: "alpha", Type: codec.Number, Default: "1.5"},
	{Name: "last-pass", Type: codec.Bool, Default: "true"},
}}

func TestOptionsAreMadeCanonical(t *testing.T) {
	require.NoError(t, described.Check())
	_, given, err := spelling.ParseSpec("test:ROUTE=Run_Length:radius=7: Radius = 1e2:last_pass=Off")
	require.NoError(t, err)
	options, err := described.Resolve(given)
	require.NoError(t, err)
	assert.Equal(t, "test:alpha=1.5:last-pass=false:radius=100:route=run-length", spelling.Spec("test", options))
	assert.Equal(t, 100, options.Int("radius"))
	assert.Equal(t, 1.5, options.Number("alpha"))
	assert.False(t, options.Bool("last-pass"))
}

func TestBadOptionsNameTheCause(t *testing.T) {
	for setting, cause := range map[string]string{
		"speed=1": "test has route, radius, alpha, last-pass", "route=x": "use one of auto, run-length",
		"radius=0":   "from 1 to 1024",
		"radius=2.5": "whole number", "alpha=NaN": "use a number", "last-pass=2": "true or false",
	} {
		given := codec.Options{}
		require.NoError(t, given.Set(setting))
		_, err := described.Resolve(given)
		assert.ErrorContains(t, err, cause)
	}
	assert.ErrorContains(t, codec.Options{}.Set("route"), "write key=value")
}

func TestHeaderRoundTrip(t *testing.T) {
	h := codec.Header{
		Version: codec.FormatVersion, Codec: "test", Options: codec.Options{"a": "b"}, Type: codec.Float64,
		Shape: codec.Shape{3, 1 << 33}, Bound: 0.5, Size: 1 << 34,
	}
	data, err := h.Append(nil)
	require.NoError(t, err)
	parsed, length, err := frame.ParseHeader(data)
	require.NoError(t, err)
	assert.Equal(t, h, parsed)
	assert.Len(t, data, length)
	for size := range data {
		_, _, err := frame.ParseHeader(data[:size])
		assert.ErrorIs(t, err, codec.ErrCorrupt)
	}
	data[4]++
	_, _, err = frame.ParseHeader(data)
	assert.ErrorIs(t, err, codec.ErrNewerFormat)
	assert.NotErrorIs(t, err, codec.ErrCorrupt)
}
