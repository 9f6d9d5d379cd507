package arrayio

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gosz/gosz/codec"
)

// A ByteOrder is that of a raw file's values.
type ByteOrder uint8

// The byte orders.
const (
	Unstated ByteOrder = iota // little-endian, unless the values are plainly not
	Little
	Big
)

// ParseByteOrder reads "little" or "big", or "le" or "be", in any letter case.
func ParseByteOrder(text string) (ByteOrder, error) {
	switch strings.TrimSuffix(codec.Key(text), "endian") {
	case "little", "le":
		return Little, nil
	case "big", "be":
		return Big, nil
	}
	return Unstated, fmt.Errorf("unknown byte order %q: use little or big", text)
}

// ToLittle puts an array that was read in this order into little-endian order, in place.
// With no stated order it refuses values that look big-endian, since compressing those as they are would destroy them.
func (o ByteOrder) ToLittle(a codec.Array) error {
	if o == Big {
		for element := range slices.Chunk(a.Data, a.Type.Size()) {
			slices.Reverse(element)
		}
	}
	if o == Unstated && looksSwapped(a) {
		return errors.New("looks big-endian: give --endian big, or --endian little if it is not")
	}
	return nil
}

// looksSwapped tests a sample for a first byte that is steady like an exponent's, and a last byte that is not an exponent's:
// it is either far more varied, or always zero but for the sign.
func looksSwapped(a codec.Array) bool {
	const samples, steady, random = 4096, 24, 32
	size, n := a.Type.Size(), a.Shape.Len()
	firsts, lasts := map[byte]bool{}, map[byte]bool{}
	for k := range min(n, samples) {
		if element := a.Data[k*n/min(n, samples)*size:][:size]; element[0] != 0 {
			firsts[element[0]], lasts[element[size-1]] = true, true
		}
	}
	varied := len(lasts) >= max(random, 4*len(firsts))
	delete(lasts, 0)
	delete(lasts, 0x80)
	return len(firsts) > 0 && len(firsts) <= steady && (varied || len(lasts) == 0)
}
