package hdf5

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/files/outline"
)

// usedTypeText words the type of a dataset or an attribute, with its path if it is a named one.
func (f *File) usedTypeText(s *session, t id) string {
	if s.call("H5Tcommitted", t) != 0 {
		if link := f.firstLinks[s.address(t, ".")]; link != "" {
			return fmt.Sprintf("the named type %s, %s", link, s.typeText(t))
		}
	}
	return s.typeText(t)
}

// typeText words a type in full, so that two types are equal just where their words are.
func (s *session) typeText(t id) string {
	const opaqueClass = 5
	size := s.count("H5Tget_size", t)
	inner := func() string { return s.typeText(s.open("H5Tget_super", t)) }
	switch class := s.call("H5Tget_class", t); {
	case class == stringClass:
		return s.stringText(t, size)
	case class < opaqueClass:
		return s.numberText(t, class, size)
	case class == opaqueClass:
		return fmt.Sprintf("%d opaque bytes tagged %q", size, s.ownedText("H5Tget_tag", t))
	case class == compoundClass:
		var members []string
		for i := range s.call("H5Tget_nmembers", t) {
			members = append(members, fmt.Sprintf("%q at %d: %s", s.ownedText("H5Tget_member_name", t, i),
				s.count("H5Tget_member_offset", t, i), s.typeText(s.open("H5Tget_member_type", t, i))))
		}
		return fmt.Sprintf("compound {%s} of %d bytes", strings.Join(members, "; "), size)
	case class == referenceClass && s.partsOf(t).kind == objectPart:
		return "object reference"
	case class == referenceClass:
		return "region reference"
	case class == enumClass:
		return fmt.Sprintf("enum {%s} of %s", s.labelsText(t, size), inner())
	case class == arrayClass:
		shape := make(codec.Shape, s.call("H5Tget_array_ndims", t))
		s.call("H5Tget_array_dims2", t, dynlib.First(shape))
		return fmt.Sprintf("array %s of %s", outline.ShapeText(shape), inner())
	case class < len(classNames):
		return classNames[class] + " of " + inner()
	default:
		return fmt.Sprintf("%d bytes of class %d", size, class)
	}
}

// ownedText makes a call that returns a string which the caller must free.
func (s *session) ownedText(function string, args ...any) string {
	pointer := s.word(function, args...)
	defer s.call("H5free_memory", pointer)
	return dynlib.Text(dynlib.Recast[*byte](pointer))
}

// labelsText sorts, since the library reorders an enum's members as it works with them.
func (s *session) labelsText(t id, size int) string {
	var labels []string
	for i := range s.call("H5Tget_nmembers", t) {
		value := make([]byte, size)
		s.call("H5Tget_member_value", t, i, dynlib.First(value))
		labels = append(labels, fmt.Sprintf("%x: %q", value, s.ownedText("H5Tget_member_name", t, i)))
	}
	slices.Sort(labels)
	return strings.Join(labels, "; ")
}

// These are by the values of H5T_order_t, H5T_cset_t and H5T_str_t.
var (
	orderWords   = map[int]string{1: outline.BigEndian, 2: "VAX-ordered "}
	charsetWords = map[int]string{0: "ASCII", 1: "UTF-8"}
	paddingWords = map[int]string{0: "null-terminated", 1: "null-padded", 2: "space-padded"}
)

func (s *session) stringText(t id, size int) string {
	if s.call("H5Tis_variable_str", t) != 0 {
		size = 0
	}
	return fmt.Sprintf("%s (%s, %s)", outline.StringType(size),
		charsetWords[s.call("H5Tget_cset", t)], paddingWords[s.call("H5Tget_strpad", t)])
}

// A floatLayout is where a float's fields start and how many bits they take, and its exponent's bias.
type floatLayout struct{ sign, exponent, exponentBits, mantissa, mantissaBits, bias int }

// ieeeLayouts are by the size in bytes.
var ieeeLayouts = map[int]floatLayout{
	2: {15, 10, 5, 0, 10, 15}, 4: {31, 23, 8, 0, 23, 127}, 8: {63, 52, 11, 0, 52, 1023},
}

// numberText gives the usual numbers the names that NumPy has for them. It also serves times and bit fields.
func (s *session) numberText(t id, class, size int) string {
	name, details := classNames[class], ""
	switch {
	case class == integerClass && s.call("H5Tget_sign", t) != 0:
		name = "int"
	case class == integerClass:
		name = "uint"
	case class == floatClass:
		l := floatLayout{bias: s.count("H5Tget_ebias", t)}
		s.call("H5Tget_fields", t, dynlib.To(&l.sign), dynlib.To(&l.exponent), dynlib.To(&l.exponentBits),
			dynlib.To(&l.mantissa), dynlib.To(&l.mantissaBits))
		if l != ieeeLayouts[size] {
			details = fmt.Sprintf(" %+v", l)
		}
	}
	if precision := s.count("H5Tget_precision", t); precision != 8*size {
		details += fmt.Sprintf(" with %d bits from bit %d", precision, s.call("H5Tget_offset", t))
	}
	if size > 1 {
		name = orderWords[s.call("H5Tget_order", t)] + name
	}
	return fmt.Sprint(name, 8*size, details)
}
