package codec

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/wire"
)

// A Shape lists an array's extents in C order: the slowest axis first. A scalar's is empty.
type Shape []int

// ParseShape reads extents separated by "x", "X", "×", "*" or commas, such as "100x500x500".
func ParseShape(text string) (Shape, error) {
	list := strings.TrimSuffix(strings.Trim(text, " ()[]"), ",")
	var shape Shape
	for part := range strings.SplitSeq(strings.NewReplacer("x", ",", "X", ",", "×", ",", "*", ",").Replace(list), ",") {
		extent, err := strconv.Atoi(strings.TrimSpace(part))
		if err != nil {
			return nil, fmt.Errorf("%q is not a shape: write whole numbers, slowest axis first, as in 100x500x500",
				text)
		}
		shape = append(shape, extent)
	}
	return shape, shape.Check()
}

// Check returns an error if s has a negative extent or too many axes or elements.
func (s Shape) Check() error {
	if len(s) > wire.MaxRank {
		return fmt.Errorf("the shape has %d axes, but the limit is %d", len(s), wire.MaxRank)
	}
	product := 1
	for _, extent := range s {
		if extent < 0 {
			return fmt.Errorf("shape %v has a negative extent", s)
		}
		if extent > wire.MaxElements/product {
			return fmt.Errorf("shape %v is past the limit of 2^40 elements", s)
		}
		product *= max(extent, 1)
	}
	return nil
}

// Len returns the number of elements.
func (s Shape) Len() int {
	n := 1
	for _, extent := range s {
		n *= extent
	}
	return n
}

func (s Shape) String() string {
	if len(s) == 0 {
		return "scalar"
	}
	parts := make([]string, len(s))
	for i, extent := range s {
		parts[i] = strconv.Itoa(extent)
	}
	return strings.Join(parts, "x")
}

// An Array is a dense array in host memory whose element type is known only at run time.
type Array struct {
	Type  Type
	Shape Shape
	Data  []byte // the elements, little-endian, in C order
}

// NewArray returns an array of zeros.
func NewArray(t Type, shape Shape) Array {
	return Array{t, shape, make([]byte, shape.Len()*t.Size())}
}

// ArrayOf returns an array that shares its memory with values.
func ArrayOf[T Element](values []T, shape Shape) Array {
	return Array{TypeOf[T](), shape, raw.View[byte](values)}
}

// Values returns the elements of a, without a copy. It panics if T is not a's type.
func Values[T Element](a Array) []T {
	if TypeOf[T]() != a.Type {
		panic(fmt.Sprintf("codec: %v values of an %v array", TypeOf[T](), a.Type))
	}
	return raw.View[T](a.Data)
}

// At returns element number i, in C order, or the real part of a complex one.
func (a Array) At(i int) float64 {
	switch data := a.Data[i*a.Type.Size():]; {
	case a.Type.isNarrow():
		var bits uint32
		copy(raw.BytesOf(&bits), data[:a.Type.Size()])
		return types[a.Type].format.Value(bits)
	case a.Type.Wide() == Float32:
		return float64(raw.View[float32](data)[0])
	default:
		return raw.View[float64](data)[0]
	}
}

// Set rounds x to the array's type, and makes it element number i, or the real part of a complex one.
func (a Array) Set(i int, x float64) {
	switch data := a.Data[i*a.Type.Size():]; {
	case a.Type.isNarrow():
		bits := types[a.Type].format.Nearest(x)
		copy(data[:a.Type.Size()], raw.BytesOf(&bits))
	case a.Type.Wide() == Float32:
		raw.View[float32](data)[0] = float32(x)
	default:
		raw.View[float64](data)[0] = x
	}
}

// Widened returns the same values in an array of the type's [Type.Wide]. A NaN keeps its payload. The parts of complex
// values alternate along a last axis that is twice as long. It copies only integers and floats of 16 bits.
func (a Array) Widened() Array {
	wide := Array{a.Type.Wide(), a.Shape, a.Data}
	if a.Type.IsComplex() {
		wide.Shape = Shape{2}
		if last := len(a.Shape) - 1; last >= 0 {
			wide.Shape = append(slices.Clone(a.Shape[:last]), 2*a.Shape[last])
		}
	}
	if a.Type.isNarrow() {
		size, wideSize := a.Type.Size(), wide.Type.Size()
		wide.Data = make([]byte, len(a.Data)/size*wideSize)
		const taskLen = 1 << 18 // values, which take far longer to widen than a goroutine takes to start
		parallel.Each(len(a.Data)/size, taskLen, func(start, end int) {
			types[a.Type].format.Widen(wide.Data[start*wideSize:], a.Data[start*size:end*size])
		})
	}
	return wide
}

// Check returns an error unless the type and shape are valid and account for exactly the data.
func (a Array) Check() error {
	if err := a.Type.Check(); err != nil {
		return err
	}
	if err := a.Shape.Check(); err != nil {
		return err
	}
	if need := a.Shape.Len(); len(a.Data) != need*a.Type.Size() {
		held := strconv.FormatFloat(float64(len(a.Data))/float64(a.Type.Size()), 'f', -1, 64)
		return fmt.Errorf("the array holds %s %v values, but shape %v needs %d", held, a.Type, a.Shape, need)
	}
	return nil
}
