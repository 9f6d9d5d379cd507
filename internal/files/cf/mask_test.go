package cf

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/cdm"
)

type attributes = map[string]cdm.Value

func stored(t cdm.Type, given attributes) cdm.Variable {
	v := cdm.Variable{Value: cdm.Value{Type: t}}
	for name, value := range given {
		v.Attributes = append(v.Attributes, cdm.Attribute{Name: name, Value: value})
	}
	return v
}

func TestWhatIsKeptOfFloats(t *testing.T) {
	const defaultFill = 9.969209968386869e36
	for name, c := range map[string]struct {
		given attributes
		fills []float64
		valid *codec.Interval
	}{
		"nothing":  {nil, []float64{defaultFill}, nil},
		"NaN":      {attributes{"_FillValue": cdm.Double.Of(math.NaN())}, nil, nil},
		"several":  {attributes{"missing_value": cdm.Int8.Of(1, 2, 1)}, []float64{1, 2, defaultFill}, nil},
		"too wide": {attributes{"_FillValue": cdm.Double.Of(1e300)}, []float64{defaultFill}, nil},
		"rounded":  {attributes{"_FillValue": cdm.Double.Of(0.1)}, []float64{defaultFill, float64(float32(0.1))}, nil},
		"reversed": {attributes{"valid_range": cdm.Float.Of(5, 1)}, []float64{defaultFill}, nil},
		"a minimum": {
			attributes{"valid_min": cdm.Int16.Of(3)}, []float64{defaultFill}, &codec.Interval{Min: 3, Max: math.Inf(1)},
		},
		"both kinds of limit": {
			attributes{"valid_range": cdm.Float.Of(0, 9), "valid_max": cdm.Double.Of(7.1)},
			[]float64{defaultFill}, &codec.Interval{Min: 0, Max: 7.1},
		},
	} {
		fills, valid := Keep(stored(cdm.Float, c.given))
		assert.Equal(t, c.fills, fills, name)
		assert.Equal(t, c.valid, valid, name)
	}
}

func TestUnpacking(t *testing.T) {
	p := NewPacking(stored(cdm.Int8, attributes{
		"scale_factor": cdm.Float.Of(-0.5), "_Unsigned": cdm.Text("true"), "_FillValue": cdm.Int8.Of(-1),
		"valid_max": cdm.Int8.Of(-6), "valid_min": cdm.Double.Of(0.5),
	}))
	stored, values := cdm.Uint8.Of(2, 129, 254, 255), cdm.Float.Of(0, 0, 0, 0)
	read := p.Reader(func(data []byte, _ int) error {
		copy(data, stored.Bytes)
		return nil
	})
	require.NoError(t, read(values.Bytes, 0))
	assert.Equal(t, cdm.Float.Of(-1, -64.5, -127, math.NaN()), values)
	assert.Equal(t, cdm.Attributes{
		{Name: "valid_min_", Value: cdm.Double.Of(0.5)},
		{Name: "valid_min", Value: cdm.Float.Of(-125)},
		{Name: "_FillValue", Value: cdm.Float.Of(math.NaN())},
	}, p.Unpacked().Attributes)
}
