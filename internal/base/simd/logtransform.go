package simd

// A LogTransform is the shortcut of a point-wise map of float32 values. Package pointwise says what each field means.
type LogTransform struct {
	Step, Reciprocal, Shift, One, Negative, Scale, Plus, Minus uint32
	EscapedZero                                                uint32 // the number of zero, as a float's bits
}

// Forward sets the numbers of the leading values, which no code or fill value may touch.
func (t LogTransform) Forward(numbers, values []uint32) (done int) {
	if done = whole[float32](len(values)); done > 0 {
		toLog(at(&numbers[:done][0]), at(&values[0]), done, at(&t))
	}
	return done
}

// Inverse replaces leading numbers with their values. It stops ahead of one that stands for a code or a fill value.
func (t LogTransform) Inverse(numbers []uint32) (done int) {
	if done = whole[float32](len(numbers)); done == 0 {
		return 0
	}
	return fromLog(at(&numbers[0]), done, at(&t))
}
