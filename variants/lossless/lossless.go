// Package lossless has the baselines that lossy codecs are measured against: a byte shuffle, and then zstd or S2.
//
// The array is cut into blocks of 256 KiB. A payload is the compressed size of each, in 32 bits, and then the blocks.
package lossless

import (
	"encoding/binary"
	"fmt"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/lossless"
	"github.com/gosz/gosz/internal/base/parallel"
)

// The codecs. They need no bound, and meet any.
var (
	Zstd codec.Codec = shuffled{"zstd", "Zstandard", &lossless.Zstd, lossless.AppendZstdPlanes}
	S2   codec.Codec = shuffled{"s2", "S2", &lossless.S2, appendS2}
)

func appendS2(dst, planes []byte, _ int) ([]byte, error) { return lossless.S2.Append(dst, planes) }

const blockSize = 256 << 10

type shuffled struct {
	name, title string
	method      *lossless.Method
	encode      func(dst, planes []byte, count int) ([]byte, error)
}

func (c shuffled) Info() codec.Info {
	return codec.Info{Name: c.name, Summary: "lossless: a byte shuffle and " + c.title, Lossless: true, Unchecked: true}
}

func (c shuffled) Encode(dst []byte, src codec.Array, _ codec.Params) ([]byte, error) {
	blocks := make([][]byte, parallel.Count(len(src.Data), blockSize))
	err := parallel.Ranges(len(src.Data), blockSize, func(start, end int) (err error) {
		planes := make([]byte, end-start)
		lossless.Shuffle(planes, src.Data[start:end], src.Type.Size())
		blocks[start/blockSize], err = c.encode(nil, planes, src.Type.Size())
		return err
	})
	for _, block := range blocks {
		dst = binary.LittleEndian.AppendUint32(dst, uint32(len(block)))
	}
	for _, block := range blocks {
		dst = append(dst, block...)
	}
	return dst, err
}

func (c shuffled) Decode(dst codec.Array, payload []byte, _ codec.Params) error {
	count := parallel.Count(len(dst.Data), blockSize)
	starts := []int{4 * count}
	for i := 0; i < count && 4*count <= len(payload); i++ {
		starts = append(starts, starts[i]+int(binary.LittleEndian.Uint32(payload[4*i:])))
	}
	if size := starts[len(starts)-1]; size != len(payload) {
		return fmt.Errorf("%w: the blocks take %d bytes, but the payload has %d", codec.ErrCorrupt, size, len(payload))
	}
	return parallel.Ranges(len(dst.Data), blockSize, func(start, end int) error {
		planes, i := make([]byte, end-start), start/blockSize
		if err := c.method.Fill(planes, payload[starts[i]:starts[i+1]]); err != nil {
			return err
		}
		lossless.Unshuffle(dst.Data[start:end], planes, dst.Type.Size())
		return nil
	})
}
