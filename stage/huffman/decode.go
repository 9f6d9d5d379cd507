package huffman

import (
	"encoding/binary"

	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/stage/symbols"
	"github.com/gosz/gosz/stage/tile"
)

// peek returns at least 57 bits.
func (s *stream) peek(bit uint) uint64 { return binary.LittleEndian.Uint64(s.at(bit)) >> (bit % 8) }

// Decode sets a strip from its words and tag, and reports whether they are well formed.
func (c *Coder) Decode(strip *tile.Strip, src []uint32, tag uint32, valid *tile.Mask) bool {
	*strip = tile.Strip{}
	width, merges := uint(tag>>symbols.TagBits)%(1<<widthBits), uint(tag>>(symbols.TagBits+widthBits))%4
	if c.runs && len(src) == 0 {
		return tag == 0
	}
	if width > maxSizeWidth || !c.runs && merges > 0 {
		return false
	}
	var s stream
	available, last := 8*uint(copy(s[:4*maxWords], raw.View[byte](src))), uint(chunks)>>merges-1
	var reaches [tile.StripBlocks]int
	for b := 0; !c.runs && b < len(reaches); b++ {
		reaches[b] = reachOf(valid[b])
	}
	starts, base := [chunks]uint{last * width}, uint(c.sizeBase(len(src), width))
	for chunk := range last {
		starts[chunk+1] = starts[chunk] + uint(s.peek(chunk*width))&(1<<width-1) + base
		for _, reach := range reaches[chunk*chunkBlocks:][:chunkBlocks] {
			starts[chunk+1] += uint(reach)
		}
	}
	ends := starts
	if c.runs {
		for chunk := range last {
			ends[chunk], _ = c.readRuns(tile.Flatten(strip)[chunk*chunkLen<<merges:][:chunkLen<<merges], &s,
				starts[chunk], min(starts[chunk+1], available))
		}
		var whole bool
		if ends[last], whole = c.readRuns(tile.Flatten(strip)[last*chunkLen<<merges:], &s, starts[last],
			available); !whole {
			return false
		}
	} else {
		c.readSymbols(strip, &s, &ends, &reaches)
	}
	for chunk := range last {
		if ends[chunk] != starts[chunk+1] {
			return false
		}
	}
	return symbols.PatchOutliers(strip, src, tag) == int(ends[last]+31)/32
}

func residualOf(entry uint32) uint32 { return uint32(int32(entry) >> 16) }

// readSymbols takes the chunks in turn, four symbols at a time, so that the processor overlaps their chains of
// look-ups.
func (c *Coder) readSymbols(strip *tile.Strip, s *stream, at *[chunks]uint, reaches *[tile.StripBlocks]int) {
	for i := uint(0); i < chunkLen; i += 4 {
		for chunk := range uint(chunks) {
			if int(i%tile.BlockLen) >= reaches[(chunk*chunkBlocks+i/tile.BlockLen)%tile.StripBlocks] {
				continue
			}
			next, four := s.peek(at[chunk]), (*[4]uint32)(tile.Flatten(strip)[chunk*chunkLen+i:])
			first := c.table[next%(1<<maxLength)]
			next >>= first & lengthMask
			second := c.table[next%(1<<maxLength)]
			next >>= second & lengthMask
			third := c.table[next%(1<<maxLength)]
			fourth := c.table[next>>(third&lengthMask)%(1<<maxLength)]
			four[0], four[1], four[2], four[3] = residualOf(first), residualOf(second), residualOf(third),
				residualOf(fourth)
			at[chunk] += uint(first+second+third+fourth) & lengthMask
		}
	}
}

// readRuns reads tokens up to bit `end`, or until the residuals are whole. It returns where it stopped, and whether
// they are.
func (c *Coder) readRuns(residuals []uint32, s *stream, at, end uint) (stop uint, whole bool) {
	place := uint(0)
	for at < end && place < uint(len(residuals)) {
		next := s.peek(at)
		for limit := min(end, at+57-maxLength); at < limit && place < uint(len(residuals)); place++ {
			entry := c.table[next%(1<<maxLength)]
			next, at = next>>(entry&lengthMask), at+uint(entry&lengthMask)
			if place += uint(uint16(entry) >> lengthBits); place < uint(len(residuals)) {
				residuals[place] = residualOf(entry)
			}
		}
	}
	return at, place >= uint(len(residuals))
}
