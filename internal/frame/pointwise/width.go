package pointwise

import (
	"math"

	"github.com/gosz/gosz/internal/base/raw"
)

// A width is the size of a float in bytes. Its methods hold either type's bits in 64.
type width uint64

// top returns the place of the sign bit.
func (w width) top() uint64 { return 8*uint64(w) - 1 }

// unit returns the bits of the least normal value, which is also the least number from which floats have no fraction.
func (w width) unit() uint64 {
	if w == 4 {
		return 1 << 23
	}
	return 1 << 52
}

func (w width) infinity() uint64 { return 1<<w.top() - w.unit() }

// escapes returns the first number that stands for no multiple of a step.
func (w width) escapes() uint64 { return 5 << (w.top() - 4) }

func (w width) bits(x float64) uint64 {
	if w == 4 {
		return raw.Bits(float32(x))
	}
	return raw.Bits(x)
}

func (w width) value(bits uint64) float64 {
	if w == 4 {
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

// stepFor returns how many neighbouring floats one of them can stand for. It is odd.
func (w width) stepFor(bound float64) uint64 { return 2*uint64(min(bound, 0.5)*float64(w.unit())) + 1 }

// asFloat returns the bits of the float that a codec gets for a signed number.
// Past the unit, each float stands for the next number.
func (w width) asFloat(n uint64) uint64 {
	if size := uint64(max(int64(n), -int64(n))); size >= w.unit() {
		return w.bits(float64(w.unit())) + size - w.unit() | n>>63<<w.top()
	}
	return w.bits(float64(int64(n)))
}

// asNumber is the inverse of [width.asFloat], for a finite float that may be off by less than a half.
func (w width) asNumber(bits uint64) uint64 {
	magnitude, whole := bits&(1<<w.top()-1), w.bits(float64(w.unit()))
	n := magnitude - whole + w.unit()
	if magnitude < whole {
		n = uint64(math.RoundToEven(w.value(magnitude)))
	}
	if bits>>w.top() != 0 {
		return -n
	}
	return n
}
