package cf

import (
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/files/cdm"
)

// A Packing turns a variable's stored numbers into values, in the type and with the roundings that xarray uses.
//
// A fill becomes NaN, since any number could also be a real value. A number outside the valid range is unpacked like
// any other, as is the range, because such numbers are often flags that tell land from ice or cloud.
type Packing struct {
	stored        cdm.Variable
	mask          mask
	wide          cdm.Type // of the values
	scale, offset float64
	valid         codec.Interval // of the values
}

// IsPacked reports whether a variable has a scale or an offset.
func IsPacked(v cdm.Variable) bool {
	hasNumber := func(name string) bool { return v.Attributes.Get(name).Numbers() != nil }
	return v.Type.IsNumber() && (hasNumber("scale_factor") || hasNumber("add_offset"))
}

// NewPacking returns a variable's packing. Unless it [IsPacked], that changes nothing.
func NewPacking(v cdm.Variable) *Packing {
	p := &Packing{stored: v, mask: maskOf(v), wide: cdm.Double, scale: 1, valid: everything}
	scale, offset := v.Attributes.Get("scale_factor"), v.Attributes.Get("add_offset")
	if numbers := scale.Numbers(); numbers != nil {
		p.scale = numbers[0]
	}
	if numbers := offset.Numbers(); numbers != nil {
		p.offset = numbers[0]
	}
	fitsFloat := v.Type.Size() <= 2 || v.Type == cdm.Float
	if fitsFloat && scale.Type == cdm.Float && (offset.Type == cdm.Float || offset.Len() == 0) {
		p.wide = cdm.Float
	}
	ends := []float64{p.Unpack(p.mask.valid.Min), p.Unpack(p.mask.valid.Max)}
	if p.scale < 0 {
		slices.Reverse(ends)
	}
	p.valid = narrowed(p.valid, ends, nil, nil)
	return p
}

// Unpack returns what a valid stored number stands for.
func (p *Packing) Unpack(x float64) float64 {
	// The conversions keep Go from fusing the product with the sum, which NumPy does not do.
	if p.wide == cdm.Float {
		return float64(float32(float32(x)*float32(p.scale)) + float32(p.offset))
	}
	return float64(x*p.scale) + p.offset
}

// StoredZero returns the stored number whose value is nearest to zero, which the type may be unable to hold.
func (p *Packing) StoredZero() float64 {
	switch zero := -p.offset / p.scale; {
	case p.stored.Type.IsInteger():
		return math.Round(zero)
	case p.stored.Type == cdm.Float:
		return float64(float32(zero))
	default:
		return zero
	}
}

// Scale returns the size of one stored unit.
func (p *Packing) Scale() float64 { return math.Abs(p.scale) }

// ChangesNothing reports whether the values are the stored numbers.
func (p *Packing) ChangesNothing() bool { return p.scale == 1 && p.offset == 0 }

// StoredBound returns how far a stored number of at most some magnitude may move, so that its value stays within an
// absolute bound. It leaves room for the roundings of a reader that unpacks in float32.
func (p *Packing) StoredBound(bound, magnitude float64) float64 {
	if p.ChangesNothing() {
		return bound
	}
	rounding := 0x1p-22 * (float64(magnitude*p.Scale()) + math.Abs(p.offset))
	if stored := (bound - float64(rounding)) / p.Scale(); stored > 0 && stored-stored == 0 {
		return stored
	}
	return 0
}

// value returns what a stored number stands for, which is NaN for a fill value.
func (p *Packing) value(stored float64) float64 {
	x := p.Unpack(stored)
	// Rounding can bring a number that is just outside the range onto its limit.
	if slices.Contains(p.mask.fills, stored) || !p.mask.valid.Contains(stored) && p.valid.Contains(x) {
		return math.NaN()
	}
	return x
}

// ToValues replaces stored numbers with what they stand for.
func (p *Packing) ToValues(numbers []float64) {
	for i, x := range numbers {
		numbers[i] = p.value(x)
	}
}

// Keep returns the fill values and the valid range that leave the mask of the values as it is.
func (p *Packing) Keep() ([]float64, *codec.Interval) {
	fills := p.mask.otherFills(p.stored)
	for i, fill := range fills {
		fills[i] = p.value(fill)
	}
	return declare(fills, p.valid)
}

// ValidAttributes returns the valid range that netCDF4-python heeds, as attributes in the units of the values.
func (p *Packing) ValidAttributes() (all cdm.Attributes) {
	hasMin, hasMax := p.valid.Min > everything.Min, p.valid.Max < everything.Max
	if hasMin && hasMax && p.stored.Attributes.Get("valid_range").Len() == 2 {
		return cdm.Attributes{{Name: "valid_range", Value: p.wide.Of(p.valid.Min, p.valid.Max)}}
	}
	if hasMin {
		all = append(all, cdm.Attribute{Name: "valid_min", Value: p.wide.Of(p.valid.Min)})
	}
	if hasMax {
		all = append(all, cdm.Attribute{Name: "valid_max", Value: p.wide.Of(p.valid.Max)})
	}
	return all
}

// Unpacked describes the variable as its values now are, so that no reader applies the packing again.
func (p *Packing) Unpacked() cdm.Variable {
	v := p.stored
	v.Type = p.wide
	// What netCDF4-python ignored in the stored type must not start to count in this one.
	v.Attributes = v.Attributes.SetAside(p.mask.ignored...).
		Without("scale_factor", "add_offset", "_Unsigned").Without(fillAttributes...).Without(LimitAttributes...)
	add := func(name string, numbers ...float64) {
		v.Attributes = append(v.Attributes, cdm.Attribute{Name: name, Value: p.wide.Of(numbers...)})
	}
	v.Attributes = append(v.Attributes, p.ValidAttributes()...)
	// A _FillValue would replace the dataset's own fill value, by which its readers know the missing points.
	v.Fill = nil
	if own := p.stored.Fill; own != nil && !slices.Contains(p.mask.fills, p.mask.numbers(*own)[0]) {
		fill := p.wide.Of(p.value(p.mask.numbers(*own)[0]))
		v.Fill = &fill
		add("missing_value", math.NaN())
	} else {
		add("_FillValue", math.NaN())
	}
	return v
}

// A ReadFunc fills data with a variable's elements from number `index` on, in C order.
type ReadFunc = func(data []byte, index int) error

// Reader turns a reader of stored numbers into one of values.
func (p *Packing) Reader(read ReadFunc) ReadFunc {
	return func(data []byte, index int) error {
		n, size := len(data)/p.wide.Size(), p.stored.Type.Size()
		// No stored number is wider than its value, so the values can grow over them from the end.
		if err := read(data[:n*size], index); err != nil {
			return err
		}
		singles, doubles := raw.View[float32](data), raw.View[float64](data)
		for i := n - 1; i >= 0; i-- {
			x := p.value(p.mask.readAs.Number(data[i*size:]))
			if p.wide == cdm.Float {
				singles[i] = float32(x)
			} else {
				doubles[i] = x
			}
		}
		return nil
	}
}
