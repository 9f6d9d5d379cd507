package arrayio

import (
	"math"
	"slices"
	"strings"

	"github.com/gosz/gosz/internal/netcdf"
	"github.com/gosz/gosz/internal/raw"
)

// A packing turns a variable's stored numbers into values, in the type and with the roundings that xarray uses.
// Missing values become NaN, since any number could also be a real value.
type packing struct {
	stored        netcdf.Variable
	wide          netcdf.Type
	scale, offset float64
	unsigned      bool
	fills         []float64
}

func isPacked(v netcdf.Variable) bool {
	return v.Type.IsNumber() && (v.Attributes.Get("scale_factor").Numbers(false) != nil || v.Attributes.Get("add_offset").Numbers(false) != nil)
}

func newPacking(v netcdf.Variable) packing {
	scale, offset := v.Attributes.Get("scale_factor"), v.Attributes.Get("add_offset")
	p := packing{
		stored: v, wide: netcdf.Double, scale: append(scale.Numbers(false), 1)[0], offset: append(offset.Numbers(false), 0)[0],
		unsigned: strings.EqualFold(v.Attributes.Get("_Unsigned").Text(), "true"),
	}
	if scale.Type == netcdf.Float && (offset.Type == netcdf.Float || offset.Len() == 0) && (v.Type.Size() <= 2 || v.Type == netcdf.Float) {
		p.wide = netcdf.Float
	}
	p.fills = fillsOf(v, p.unsigned)
	return p
}

func (p packing) unpack(x float64) float64 {
	if p.wide == netcdf.Float {
		return float64(float32(float32(x)*float32(p.scale)) + float32(p.offset))
	}
	return float64(x*p.scale) + p.offset
}

// unpacked describes the variable as its values now are, so that no reader applies the packing again.
func (p packing) unpacked() netcdf.Variable {
	v := p.stored
	v.Type, v.Attributes = p.wide, nil
	for _, a := range p.stored.Attributes {
		switch a.Name {
		case "scale_factor", "add_offset", "_Unsigned", "_FillValue", "missing_value":
			continue
		case "valid_range", "valid_min", "valid_max":
			if a.Type == p.stored.Type {
				limits := a.Numbers(p.unsigned)
				for i, x := range limits {
					limits[i] = p.unpack(x)
				}
				if slices.Sort(limits); p.scale < 0 && a.Name != "valid_range" {
					a.Name = map[string]string{"valid_min": "valid_max", "valid_max": "valid_min"}[a.Name]
				}
				a.Value = netcdf.Floats(p.wide, limits...)
			}
		}
		v.Attributes = append(v.Attributes, a)
	}
	if len(p.fills) > 0 {
		v.Attributes = append(v.Attributes, netcdf.Attribute{Name: "_FillValue", Value: netcdf.Floats(p.wide, math.NaN())})
	}
	return v
}

// reader turns a reader of stored numbers into one of values.
func (p packing) reader(read func(data []byte, index int) error) func(data []byte, index int) error {
	return func(data []byte, index int) error {
		n, size := len(data)/p.wide.Size(), p.stored.Type.Size()
		// No stored number is wider than its value, so the values can grow over them from the end.
		if err := read(data[:n*size], index); err != nil {
			return err
		}
		singles, doubles := raw.View[float32](data), raw.View[float64](data)
		for i := n - 1; i >= 0; i-- {
			x := math.NaN()
			if stored := p.stored.Type.Number(data[i*size:], p.unsigned); !slices.Contains(p.fills, stored) {
				x = p.unpack(stored)
			}
			if p.wide == netcdf.Float {
				singles[i] = float32(x)
			} else {
				doubles[i] = x
			}
		}
		return nil
	}
}
