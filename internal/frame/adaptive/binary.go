package adaptive

import "bytes"

// A chance is that of a one, in 65536ths.
const chanceBits, evenChance = 16, 1 << 15

// A binary is an arithmetic coder of bits. One type serves both ways, so that the model above it is written once.
type binary struct {
	low, high uint32 // the interval, whose first bytes differ
	data      []byte // what an encoder has written, or what a decoder has left
	decodes   bool
	code      uint32 // a decoder's place in the interval
}

func newDecoder(data []byte) binary {
	b := binary{high: 1<<32 - 1, data: data, decodes: true}
	for range 4 {
		b.shiftIn()
	}
	return b
}

// shiftIn takes zeros past the end.
func (b *binary) shiftIn() {
	b.code <<= 8
	if len(b.data) > 0 {
		b.code, b.data = b.code|uint32(b.data[0]), b.data[1:]
	}
}

// bit codes a bit and returns it. A decoder ignores the one that it is given.
func (b *binary) bit(isOne bool, chance uint32) bool {
	middle := b.low + uint32(uint64(b.high-b.low)*uint64(chance)>>chanceBits)
	if b.decodes {
		isOne = b.code <= middle
	}
	if isOne {
		b.high = middle
	} else {
		b.low = middle + 1
	}
	for (b.low^b.high)>>24 == 0 {
		if b.decodes {
			b.shiftIn()
		} else {
			b.data = append(b.data, byte(b.low>>24))
		}
		b.low, b.high = b.low<<8, b.high<<8|0xff
	}
	return isOne
}

// rawBits codes the low bits of x at even chances, and returns them.
func (b *binary) rawBits(x uint64, count int) (coded uint64) {
	for i := range count {
		if b.bit(x>>i&1 != 0, evenChance) {
			coded |= 1 << i
		}
	}
	return coded
}

// finish returns an encoder's bytes.
func (b *binary) finish() []byte {
	return bytes.TrimRight(append(b.data, byte(b.high>>24)), "\x00")
}
