package codec

// A Visitor is work on each value of an array that is cheaper while the value is in the cache: a look at an encoder's input,
// or a last change to a decoder's output. A codec may take it on, and otherwise it is done in a pass of its own.
type Visitor struct {
	// Start returns the functions for one goroutine: one to call on runs of values, and one to call after the last.
	Start func() (visit func(values []byte), end func())
	// Whole does the work on all of an array.
	Whole func(a Array)

	taken bool
}

// Take returns v, which may be nil. If it is not, the codec must then do the work.
// An encoder must visit each value exactly once. A decoder may visit one before it copies it to many places.
func (v *Visitor) Take() *Visitor {
	if v != nil {
		v.taken = true
	}
	return v
}

func (v *Visitor) unlessTaken(a Array) {
	if v != nil && !v.taken {
		v.Whole(a)
	}
}
