package arrayio

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
)

func TestNamesAndHints(t *testing.T) {
	for _, c := range []struct {
		name       string
		hint, want Hint
	}{
		{"t_2x3x4.f32", Hint{}, Hint{Type: codec.Float32, Shape: codec.Shape{2, 3, 4}}},
		{"T-3X4.F64", Hint{}, Hint{Type: codec.Float64, Shape: codec.Shape{3, 4}}},
		{"t_3x4.bin", Hint{}, Hint{Type: codec.Float64, Shape: codec.Shape{3, 4}}},
		{"t_24.f32", Hint{}, Hint{Type: codec.Float32, Shape: codec.Shape{24}}},
		{"step_0042.f32", Hint{}, Hint{Type: codec.Float32, Shape: codec.Shape{24}}},
		{"t_9x9.f32", Hint{Shape: codec.Shape{6, 4}}, Hint{Type: codec.Float32, Shape: codec.Shape{6, 4}}},
		{"t.f32", Hint{Type: codec.Float64}, Hint{Type: codec.Float64, Shape: codec.Shape{12}}},
		{"t.dat", Hint{Shape: codec.Shape{6, 4}}, Hint{Type: codec.Float32, Shape: codec.Shape{6, 4}}},
		{"CLDHGH_1_4_6.dat", Hint{}, Hint{Type: codec.Float32, Shape: codec.Shape{4, 6}}},
		{"einspline_2_2_6.f32", Hint{}, Hint{Type: codec.Float32, Shape: codec.Shape{2, 2, 6}}},
		{"run_2026_12.bin.f32", Hint{}, Hint{Type: codec.Float32, Shape: codec.Shape{24}}},
		{"stat_planar.1.1000E-03.field.d64", Hint{}, Hint{Type: codec.Float64, Shape: codec.Shape{12}}},
	} {
		got, err := describe(c.name, 96, c.hint)
		require.NoError(t, err, c.name)
		assert.Equal(t, c.want, got, c.name)
	}
}

func TestTypesInNames(t *testing.T) {
	for name, want := range map[string]codec.Type{
		"t_4x6.U32": codec.Uint32, "ct_4x6_int32.raw": codec.Int32, "UINT8-foot.dat": codec.Uint8,
		"ct_4x6_i32.bin": codec.Int32, "ct.int32le.raw": codec.Int32, "ct_int32.f32": codec.Float32,
		"w_bf16.bin": codec.BFloat16, "w_float16_4x6.raw": codec.Float16, "psi_complex64.dat": codec.Complex64,
		"print32.raw": 0, "u16_4x6.raw": 0, "wind_u10.dat": 0, "t_64.bin": 0, "int32/t.raw": 0, "grid_c128.bin": 0,
	} {
		got, err := StatedType(name)
		assert.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
	assert.Equal(t, Big, orderInName("dem_int16be.raw"))
	_, err := describe("ids_3x4.int64", 96, Hint{})
	assert.ErrorContains(t, err, "an integer type of 64 bits")
	_, err = describe("ct_4x6_int32.raw", 96, Hint{Type: codec.Float32})
	assert.NoError(t, err, "a flag overrides the name")
}

func TestSizesThatDisagree(t *testing.T) {
	_, err := describe("t_5x5.f32", 96, Hint{})
	assert.EqualError(t, err, "holds 24 f32 values, but its name's shape 5x5 needs 25")
	_, err = describe("t.f64", 96, Hint{Shape: codec.Shape{4, 6}})
	assert.EqualError(t, err, "holds 12 f64 values, but shape 4x6 needs 24")
	_, err = describe("t.f32", 97, Hint{})
	assert.ErrorContains(t, err, "not a whole number of f32 values")
	_, err = describe("t.bin", 96, Hint{})
	assert.ErrorContains(t, err, "give --shape and --type")
}
