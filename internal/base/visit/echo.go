package visit

import "unsafe"

// An Echo asks an encoder for what its payload decodes to. One that predicts from decoded values has those at hand,
// which saves decoding it. The methods do nothing on nil.
type Echo struct {
	src     []byte
	write   func(dst []byte)
	release func()
}

// NewEcho returns the echo of an array's values. It must be dropped.
func NewEcho(src []byte) *Echo { return &Echo{src: src} }

// Offer is for an encoder of src, which must keep what write needs until release is called. That is at once if the echo
// is for other values.
func (e *Echo) Offer(src []byte, write func(dst []byte), release func()) {
	if e == nil || len(src) != len(e.src) || unsafe.SliceData(src) != unsafe.SliceData(e.src) {
		release()
		return
	}
	e.Drop()
	e.write, e.release = write, release
}

// Write sets dst to the decoded values, and reports false if none were offered.
func (e *Echo) Write(dst []byte) bool {
	if e == nil || e.write == nil {
		return false
	}
	e.write(dst)
	return true
}

// Drop releases any offer.
func (e *Echo) Drop() {
	if e != nil && e.release != nil {
		e.release()
		e.write, e.release = nil, nil
	}
}
