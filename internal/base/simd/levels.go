package simd

// GramColumns is the length of a row for [LowerGram].
const GramColumns = 20

// LowerGram sets the lower triangle of g to the sums of the products of each pair of so many columns, row by row. It
// may change the rest. The products must be exact.
func LowerGram(g *[GramColumns][GramColumns]float64, rows [][GramColumns]float64, columns int) bool {
	if Enabled {
		lowerGram(at(g), at(&rows[0]), len(rows), columns)
	}
	return Enabled
}

// ScaleSample sets the start of a row to a sample's values times a factor, as float32.
func ScaleSample(row *[GramColumns]float64, sample *[GramColumns - 1]float32, factor float32) bool {
	if Enabled {
		scaleSample(at(row), at(sample), at(&factor))
	}
	return Enabled
}

// A Term is a weight times the sum of one, two or four runs of values. Four are added in pairs.
type Term struct {
	Starts [4]int
	Count  int
	Weight uint64 // its bits
}

// Blend sets dst to the sum of some terms, with a fused multiply-add for each. Their runs start so far into src.
// It may read and write 63 values past the ends.
func Blend[T float](dst, src []T, offset int, terms []Term) bool {
	if !Enabled {
		return false
	} else if isSingle[T]() {
		blend32(at(&dst[0]), at(&src[0]), offset, len(dst), at(&terms[0]), len(terms))
	} else {
		blend64(at(&dst[0]), at(&src[0]), offset, len(dst), at(&terms[0]), len(terms))
	}
	return true
}

// A Quantizer has the settings of that of package multilevel. Its methods need [Enabled]. They take a row's places of
// one parity, and go on to the next multiple of eight.
type Quantizer[T float] struct{ Step, Inverse, Limit, Rounder, Reach T }

// Quantize sets the values, the codes and the wide plane, and reports whether an input is not finite.
func (q *Quantizer[T]) Quantize(values []T, codes []int8, wide []T, parity int, inputs, predicted []T) bool {
	quantize := quantizeLevel64
	if isSingle[T]() {
		quantize = quantizeLevel32
	}
	return quantize(at(q), at(&values[0]), at(&codes[0]), at(&wide[8*parity]), 8*parity, len(inputs),
		at(&predicted[0]), at(&inputs[0])) != 0
}

// Restore sets the values.
func (q *Quantizer[T]) Restore(values []T, codes []int8, wide []T, parity int, predicted []T) {
	if isSingle[T]() {
		restoreLevel32(at(q), at(&values[0]), at(&codes[0]), at(&wide[8*parity]), 8*parity, len(predicted),
			at(&predicted[0]))
	} else {
		restoreLevel64(at(q), at(&values[0]), at(&codes[0]), at(&wide[8*parity]), 8*parity, len(predicted),
			at(&predicted[0]))
	}
}
