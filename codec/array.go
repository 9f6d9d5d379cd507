package codec

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/gosz/gosz/internal/raw"
)

// Float is the set of element types.
type Float interface{ ~float32 | ~float64 }

// A Type is an element type. Its value is the code that frames and archives store, and says nothing of its size.
type Type uint8

// The element types.
const (
	Float32 Type = 4
	Float64 Type = 8
)

// types describes each type by its code. A code that no type has is left empty.
var types = [256]struct {
	name string
	size int
}{Float32: {"f32", 4}, Float64: {"f64", 8}}

// TypeOf returns the Type that stands for T.
func TypeOf[T Float]() Type {
	if raw.Size[T]() == raw.Size[float32]() {
		return Float32
	}
	return Float64
}

var integer = regexp.MustCompile(`(?i)^(u?int|[iu])(8|16|32|64)$`)

// ParseType reads "f32" or "f64", or a longer spelling such as "float32" or "double", in any letter case.
func ParseType(text string) (Type, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "f32", "float32", "fp32", "single":
		return Float32, nil
	case "f64", "float64", "fp64", "double":
		return Float64, nil
	}
	if integer.MatchString(text) {
		return 0, fmt.Errorf("%s is an integer type, and only floats can be compressed: use f32 or f64", text)
	}
	return 0, fmt.Errorf("unknown element type %q: use f32 or f64", text)
}

// Size returns the bytes in one element.
func (t Type) Size() int { return types[t].size }

// Check returns an error unless t is one of the element types.
func (t Type) Check() error {
	if t.Size() == 0 {
		return fmt.Errorf("no element type has the code %d", uint8(t))
	}
	return nil
}

func (t Type) String() string { return cmp.Or(types[t].name, "no type") }

// round returns the value of the type that is nearest to x.
func (t Type) round(x float64) float64 {
	if t == Float32 {
		return float64(float32(x))
	}
	return x
}

// MarshalText writes the type as [ParseType] reads it.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// The limits of a shape.
const (
	MaxRank     = 8
	MaxElements = 1 << 40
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

// Check returns an error if s has a negative extent or is past the limits.
func (s Shape) Check() error {
	if len(s) > MaxRank {
		return fmt.Errorf("the shape has %d axes, but the limit is %d", len(s), MaxRank)
	}
	product := 1
	for _, extent := range s {
		if extent < 0 {
			return fmt.Errorf("shape %v has a negative extent", s)
		}
		if extent > MaxElements/product {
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
func ArrayOf[T Float](values []T, shape Shape) Array {
	return Array{TypeOf[T](), shape, raw.View[byte](values)}
}

// Values returns the elements of a, without a copy. It panics if T is not a's type.
func Values[T Float](a Array) []T {
	if TypeOf[T]() != a.Type {
		panic(fmt.Sprintf("codec: %v values of an %v array", TypeOf[T](), a.Type))
	}
	return raw.View[T](a.Data)
}

// At returns element number i, in C order.
func (a Array) At(i int) float64 {
	if a.Type == Float32 {
		return float64(raw.View[float32](a.Data)[i])
	}
	return raw.View[float64](a.Data)[i]
}

// Set rounds x to the array's type, and makes it element number i.
func (a Array) Set(i int, x float64) {
	if a.Type == Float32 {
		raw.View[float32](a.Data)[i] = float32(x)
	} else {
		raw.View[float64](a.Data)[i] = x
	}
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
