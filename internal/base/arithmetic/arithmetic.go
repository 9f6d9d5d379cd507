// Package arithmetic is an arithmetic coder of bits.
package arithmetic

import "bytes"

// ChanceBits is the precision of a chance, which is that of a one.
const ChanceBits = 16

// A Coder serves both ways, so that the model above it is written once.
type Coder struct {
	low, high uint32 // the interval, whose first bytes differ
	data      []byte // what an encoder has written, or what a decoder has left
	decodes   bool
	code      uint32 // a decoder's place in the interval
}

// NewEncoder returns a coder that writes.
func NewEncoder() Coder { return Coder{high: 1<<32 - 1} }

// NewDecoder returns a coder that reads what [Coder.Finish] gave.
func NewDecoder(data []byte) Coder {
	c := Coder{high: 1<<32 - 1, data: data, decodes: true}
	for range 4 {
		c.shiftIn()
	}
	return c
}

// shiftIn takes zeros past the end.
func (c *Coder) shiftIn() {
	c.code <<= 8
	if len(c.data) > 0 {
		c.code, c.data = c.code|uint32(c.data[0]), c.data[1:]
	}
}

// Bit codes a bit and returns it. A decoder ignores the one that it is given.
func (c *Coder) Bit(isOne bool, chance uint32) bool {
	middle := c.low + uint32(uint64(c.high-c.low)*uint64(chance)>>ChanceBits)
	if c.decodes {
		isOne = c.code <= middle
	}
	if isOne {
		c.high = middle
	} else {
		c.low = middle + 1
	}
	for (c.low^c.high)>>24 == 0 {
		if c.decodes {
			c.shiftIn()
		} else {
			c.data = append(c.data, byte(c.low>>24))
		}
		c.low, c.high = c.low<<8, c.high<<8|0xff
	}
	return isOne
}

// RawBits codes the low bits of x at even chances, and returns them.
func (c *Coder) RawBits(x uint64, count int) (coded uint64) {
	for i := range count {
		if c.Bit(x>>i&1 != 0, 1<<(ChanceBits-1)) {
			coded |= 1 << i
		}
	}
	return coded
}

// Finish returns an encoder's bytes.
func (c *Coder) Finish() []byte {
	return bytes.TrimRight(append(c.data, byte(c.high>>24)), "\x00")
}
